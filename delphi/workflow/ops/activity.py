"""One cheap query that tells the worker whether there may be new work, whichever process caused it."""

from typing import NamedTuple

from sqlalchemy import bindparam, func, select

from delphi.store.connections.database import table
from delphi.store.models.imports import Upload
from delphi.store.models.studies import Mail, Round, Study, Summary, Trail
from delphi.workflow.core.audit import INSTALLATION
from delphi.workflow.core.site import Site
from delphi.workflow.importing.uploads import QUEUED

_trails, _mail, _rounds, _uploads = table(Trail), table(Mail), table(Round), table(Upload)
_SIGNS = (
    select(func.sum(_trails.c.length)),  # Every change to a study lengthens its audit trail.
    select(_trails.c.length).where(_trails.c.id == INSTALLATION),
    select(func.sum(table(Study).c.edition)),
    select(func.count()).select_from(table(Summary)),
    select(func.max(_mail.c.id)),
    select(func.max(_mail.c.sent)),
    select(func.count()).where(_rounds.c.opens <= bindparam("now")),
    select(func.count()).where(_rounds.c.closes <= bindparam("now")),
    select(func.count()).where(_uploads.c.state == QUEUED),
)
_MARKER = select(*(sign.scalar_subquery() for sign in _SIGNS))


class Marker(NamedTuple):
    """Values that change when a study, the outbox or the import queue does, or a round falls due."""

    steps: object
    """This changes with every step in an audit trail, and so all the time while experts answer."""
    events: object
    """This changes with a study's edition, the accounts, a round's times or close, mail and imports."""


def activity_marker(site: Site) -> Marker:
    with site.db.reader.connect() as connection:
        steps, *events = connection.execute(_MARKER, {"now": site.now()}).one()
    return Marker(steps, events)
