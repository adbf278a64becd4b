"""Reading a study's coding from its stored steps, and the part of it that was released to the panel."""

from collections.abc import Callable
from dataclasses import dataclass, field

from sqlalchemy import bindparam, select
from sqlmodel import Session

from delphi.analysis.base.judgments import Judgments
from delphi.analysis.base.masking import NameMask
from delphi.analysis.themes.coding import Coding, Step
from delphi.analysis.themes.digest import SharedCodes, shared_codes
from delphi.analysis.themes.points import CodableText, texts_in
from delphi.store.connections.database import table
from delphi.store.models.coding import CodingStep
from delphi.store.models.studies import Study
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.studies.redactions import redactions_of
from delphi.workflow.studies.studies import StudyKey

_steps = table(CodingStep)
_LATER_STEPS = (
    select(*_steps.c[Step._fields])
    .where(_steps.c.study_id == bindparam("study"), _steps.c.number > bindparam("known"))
    .order_by(_steps.c.number)
)


@dataclass
class _Latest:
    coding: Coding = field(default_factory=Coding)


def step_digest(row: CodingStep) -> str:
    return audit.digest(row.model_dump(mode="json", exclude={"id"}))


def coding_of(site: Site, db: Session, study: Study | StudyKey) -> Coding:
    """Return a study's coding. Only the steps that this process has not seen are read.

    A transaction must not call it after adding a step, which might yet be rolled back.
    """
    latest = site.codings.get((study.id, study.edition), _Latest)
    known = latest.coding
    rows = db.connection().execute(_LATER_STEPS, {"study": study.id, "known": len(known.steps)})
    latest.coding = coding = known.after([Step(*row) for row in rows])
    return coding


def texts_of(judgments: Judgments) -> list[CodableText]:
    return [
        text
        for round in judgments.rounds
        for history in judgments.histories(round)
        for text in texts_in(history)
    ]


def released_codes(
    site: Site, db: Session, study: Study | StudyKey, unredacted: Callable[[], Judgments], mask: NameMask
) -> dict[tuple[str, int], SharedCodes]:
    """Return the released coding by question and round, as the panel may know it.

    The codes are those of the release. Redactions, masks and erasures are those of today.
    """
    if not (coding := coding_of(site, db, study)).released:
        return {}
    texts, redactions = texts_of(unredacted()), redactions_of(db, study.id)
    return {
        (question, round): codes
        for round, steps in coding.released.items()
        for question, codes in shared_codes(texts, coding.as_of(steps), round, redactions, mask).items()
    }
