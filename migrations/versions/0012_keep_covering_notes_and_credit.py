"""Keep the summaries' covering notes, and experts' requests for credit"""

import sqlalchemy as sa
import sqlmodel
from alembic import op

revision = "0012"
down_revision = "0011"


def _texts(*names: str) -> list[sa.schema.SchemaItem]:
    return [sa.Column(name, sqlmodel.sql.sqltypes.AutoString(), nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "coveringnote",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("round", sa.Integer(), nullable=False),
        *_texts("language", "text", "salt"),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_coveringnote_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_coveringnote")),
    )
    op.create_index(op.f("ix_coveringnote_study_id"), "coveringnote", ["study_id"])
    op.create_table(
        "creditrequest",
        sa.Column("participant_id", sa.Integer(), nullable=False),
        *_texts("role", "name", "affiliation", "orcid", "salt"),
        sa.ForeignKeyConstraint(
            ["participant_id"], ["participant.id"], name=op.f("fk_creditrequest_participant_id")
        ),
        sa.PrimaryKeyConstraint("participant_id", name=op.f("pk_creditrequest")),
    )
    if op.get_bind().dialect.name == "postgresql":
        op.execute('ALTER TABLE coveringnote ALTER "text" SET STATISTICS 0')
        for column in ("name", "affiliation", "orcid"):
            op.execute(f'ALTER TABLE creditrequest ALTER "{column}" SET STATISTICS 0')
