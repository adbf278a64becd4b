"""Record what each expert consented to, and what applicants answered"""

import sqlalchemy as sa
import sqlmodel
from alembic import op

revision = "0017"
down_revision = "0016"


def _of_a_seat(table: str, *keys: str) -> list[sa.schema.SchemaItem]:
    return [
        sa.Column("participant_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["participant_id"], ["participant.id"], name=op.f(f"fk_{table}_participant_id")
        ),
        sa.PrimaryKeyConstraint("participant_id", *keys, name=op.f(f"pk_{table}")),
    ]


def upgrade() -> None:
    text = sqlmodel.sql.sqltypes.AutoString()
    op.create_table(
        "consentrecord",
        *_of_a_seat("consentrecord", "entry"),
        sa.Column("entry", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("agreed", sa.JSON(), nullable=False),
        sa.Column("language", text, nullable=False),
        sa.Column("at", sqlmodel.sql.sqltypes.UTCDateTime(), nullable=False),
        sa.Column("salt", text, nullable=False),
    )
    op.create_table(
        "screeninganswers", *_of_a_seat("screeninganswers"), sa.Column("answers", sa.JSON(), nullable=False)
    )
    op.add_column("applicant", sa.Column("answers", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("applicant", sa.Column("qualifies", sa.Boolean(), nullable=False, server_default=sa.true()))
    if op.get_bind().dialect.name == "postgresql":
        for table in ("applicant", "screeninganswers"):
            op.execute(f"ALTER TABLE {table} ALTER answers SET STATISTICS 0")
