"""What a coordinator may do in a study. The pages and the API both ask here."""

from collections.abc import Sequence
from typing import Literal, get_args

from sqlmodel import Session, col, select

from delphi.errors import Refused
from delphi.store.models.studies import Coordinator, Membership, Study
from delphi.workflow.core.revocations import mark

Role = Literal["observer", "editor", "owner"]
ROLES: tuple[Role, ...] = get_args(Role)
"""The roles in rising order. Each may do all that those before it may."""


class NotAllowed(Refused):
    """The request is sound, but this account may not make it."""


def checked_role(role: str) -> str:
    if role not in ROLES:
        raise Refused("Choose a role: owner, editor or observer.")
    return role


def role_includes(held: str, needed: Role) -> bool:
    return held in ROLES[ROLES.index(needed) :]


def require_role(held: str, needed: Role) -> None:
    if not role_includes(held, needed):
        who = "an owner" if needed == "owner" else "an editor or an owner"
        raise NotAllowed(f"You are an {held} of this study, and only {who} can do that. Nothing was changed.")


def roles_of(db: Session, coordinator_id: int, slug: str | None = None) -> Sequence[tuple[Study, str]]:
    """List a coordinator's studies with their role in each, newest first."""
    theirs = (
        select(Study, Membership.role).join(Membership).where(Membership.coordinator_id == coordinator_id)
    )
    return db.exec(
        (theirs if slug is None else theirs.where(Study.slug == slug)).order_by(col(Study.id).desc())
    ).all()


def authorize_study(db: Session, coordinator_id: int, slug: str, needed: Role) -> tuple[Study, str] | None:
    """Return a study and the coordinator's role, if that suffices. Someone else's study looks like none."""
    found = next(iter(roles_of(db, coordinator_id, slug)), None) if slug.isprintable() else None
    if found:
        require_role(found[1], needed)
    return found


def role_marks(db: Session, member: Membership) -> dict[str, str]:
    """Return the revocation marks of the role that is held and of each lesser role."""
    study, account = db.get_one(Study, member.study_id), db.get_one(Coordinator, member.coordinator_id)
    who = study.slug, study.created.timestamp(), account.email
    return {role: mark("role", *who, role) for role in ROLES if role_includes(member.role, role)}
