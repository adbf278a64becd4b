"""Keep the team's own mails, and its comments on items"""

import sqlalchemy as sa
import sqlmodel
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    text = sqlmodel.sql.sqltypes.AutoString
    shared = {"id": sa.Integer, "study_id": sa.Integer, "text": text, "author": text, "salt": text}
    shared["at"] = sqlmodel.sql.sqltypes.UTCDateTime
    for table, own in (
        ("teammail", {"purpose": text, "group": text, "language": text, "subject": text}),
        ("itemcomment", {"item": text, "round": sa.Integer}),
    ):
        columns = shared | own
        op.create_table(
            table,
            *(sa.Column(name, kind(), nullable=name == "group") for name, kind in columns.items()),
            sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f(f"fk_{table}_study_id")),
            sa.PrimaryKeyConstraint("id", name=op.f(f"pk_{table}")),
        )
        op.create_index(op.f(f"ix_{table}_study_id"), table, ["study_id"])
        if op.get_bind().dialect.name == "postgresql":  # its statistics would outlast an erasure
            for column in {"subject", "text", "salt"} & columns.keys():
                op.execute(f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0")
