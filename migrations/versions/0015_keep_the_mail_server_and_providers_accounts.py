"""Keep the mail server's settings, and accounts at a sign-in provider"""

import sqlalchemy as sa
import sqlmodel
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    text = sqlmodel.sql.sqltypes.AutoString
    op.create_table(
        "mailaccount",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("host", text(), nullable=False),
        sa.Column("port", sa.Integer(), nullable=False),
        *(sa.Column(name, text(), nullable=False) for name in ("scheme", "username", "password", "sender")),
        sa.Column("per_minute", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_mailaccount")),
    )
    op.create_table(
        "provideraccount",
        sa.Column("issuer", text(), nullable=False),
        sa.Column("subject", text(), nullable=False),
        sa.Column("coordinator_id", sa.Integer(), nullable=False),
        sa.Column("salt", text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["coordinator_id"], ["coordinator.id"], name=op.f("fk_provideraccount_coordinator_id")
        ),
        sa.PrimaryKeyConstraint("issuer", "subject", name=op.f("pk_provideraccount")),
    )
    op.create_index(op.f("ix_provideraccount_coordinator_id"), "provideraccount", ["coordinator_id"])
