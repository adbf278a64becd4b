"""Keep the next round's draft, and the lineage of items"""

import sqlalchemy as sa
import sqlmodel
from alembic import op

revision = "0016"
down_revision = "0015"


def _columns(kind: sa.types.TypeEngine, *names: str) -> list[sa.schema.SchemaItem]:  # type: ignore[type-arg]
    return [sa.Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    text = sqlmodel.sql.sqltypes.AutoString()
    op.create_table(
        "rounddraft",
        *_columns(sa.Integer(), "study_id"),
        *_columns(text, "changes"),
        *_columns(sa.Integer(), "revision"),
        *_columns(sa.Boolean(), "is_held"),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_rounddraft_study_id")),
        sa.PrimaryKeyConstraint("study_id", name=op.f("pk_rounddraft")),
    )
    op.create_table(
        "lineage",
        *_columns(sa.Integer(), "id", "study_id", "round"),
        *_columns(text, "item"),
        *_columns(sa.Integer(), "version"),
        *_columns(text, "origin"),
        *_columns(sa.JSON(), "sources", "refs"),
        *_columns(text, "note", "salt"),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_lineage_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_lineage")),
    )
    op.create_index(op.f("ix_lineage_study_id"), "lineage", ["study_id"])
    op.add_column("trial", sa.Column("round_id", sa.Integer(), nullable=True))
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE rounddraft ALTER changes SET STATISTICS 0")
        op.execute("ALTER TABLE lineage ALTER note SET STATISTICS 0")
