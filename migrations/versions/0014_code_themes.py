"""Keep the steps by which comments are coded into themes"""

import sqlalchemy as sa
import sqlmodel
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    text, whole = sqlmodel.sql.sqltypes.AutoString, sa.Integer
    columns = {"id": whole, "study_id": whole, "number": whole, "key": text, "coder": whole, "kind": text}
    words = {"source": text, "names": sa.JSON, "details": sa.JSON, "salt": text}
    op.create_table(
        "codingstep",
        *(sa.Column(name, kind(), nullable=False) for name, kind in (columns | words).items()),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_codingstep_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_codingstep")),
        sa.UniqueConstraint("study_id", "number", name=op.f("uq_codingstep_study_id_number")),
    )
    if op.get_bind().dialect.name == "postgresql":  # its statistics would outlast an erasure
        for column in words:
            op.execute(f"ALTER TABLE codingstep ALTER {column} SET STATISTICS 0")
