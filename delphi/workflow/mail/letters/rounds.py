"""Letters to the panel about a round."""

from datetime import datetime
from typing import Any

from sqlalchemy import and_, bindparam, exists, select
from sqlmodel import Session, col

from delphi.formatting import format_time
from delphi.i18n import use_language
from delphi.mail.compose import Address, Letter
from delphi.protocol.mails import MailText, fill_placeholders
from delphi.protocol.study import Protocol
from delphi.protocol.translation import translated
from delphi.store.connections.database import table
from delphi.store.models.audience import NotInvited
from delphi.store.models.round_drafts import RoundDraft
from delphi.store.models.studies import (
    Contact,
    Extension,
    Participant,
    Participation,
    Round,
    RoundState,
    Study,
    Summary,
)
from delphi.store.models.team_texts import TeamMail
from delphi.workflow.answers.results.summaries import summary_link
from delphi.workflow.core import outbox
from delphi.workflow.mail.letters import ANY_LINK, ANY_NAME, OutgoingMail, render_letter
from delphi.workflow.rounds.progress import current_round
from delphi.workflow.studies.seats import deadline_in, expert_link
from delphi.workflow.studies.studies import StudyKey, protocol_of, rounds_of, translated_protocol
from delphi.workflow.studies.team_texts import text_of, wording_for

_rounds, _studies, _summaries, _more_time = table(Round), table(Study), table(Summary), table(Extension)
_seats, _contacts, _taking = table(Participant), table(Contact), table(Participation)
_uninvited = table(NotInvited)
_later = _rounds.alias("later")
_GOES_ON = exists().where(
    _later.c.study_id == _studies.c.id,
    _later.c.number > _rounds.c.number,
    _later.c.state != RoundState.CANCELLED.value,
) & ~exists().where(col(RoundDraft.study_id) == _studies.c.id, col(RoundDraft.is_held))
_FACTS = (
    select(
        *_rounds.c["study_id", "number", "state", "closes"],
        *_studies.c["edition", "ended"],
        *_seats.c["link_salt", "language", "left"],
        *_contacts.c["name", "email", "wants_mail"],
        *_summaries.c["salt", "commitment"],
        _taking.c.finished,
        _GOES_ON.label("goes_on"),
        _uninvited.c.cause.label("excluded"),
        _more_time.c.closes.label("own_deadline"),
    )
    .select_from(_rounds.join(_studies))
    .join(_seats, _seats.c.id == bindparam("seat"))
    .join(_contacts, _contacts.c.participant_id == _seats.c.id)
    .outerjoin(_taking, and_(_taking.c.round_id == _rounds.c.id, _taking.c.participant_id == _seats.c.id))
    .outerjoin(
        _more_time, and_(_more_time.c.round_id == _rounds.c.id, _more_time.c.participant_id == _seats.c.id)
    )
    .outerjoin(
        _uninvited, and_(_uninvited.c.round_id == _rounds.c.id, _uninvited.c.participant_id == _seats.c.id)
    )
    .outerjoin(_summaries, _summaries.c.round_id == _rounds.c.id)
    .where(_rounds.c.id == bindparam("round"))
)


def round_in_view(db: Session, study_id: int) -> Round:
    """Return the round whose number and deadline a message gives: the open or next one, or else the last."""
    rounds = rounds_of(db, study_id)
    mailed = [each for each in rounds if not each.meeting_id and each.state != RoundState.CANCELLED] or rounds
    return current_round(mailed) or mailed[-1]


def filled_in(
    own: MailText, protocol: Protocol, number: int, closes: datetime, language: str
) -> dict[str, str]:
    """Return the parts of a letter that the team's own words replace."""
    with use_language(language):
        values = {
            "title": protocol.title,
            "round": number,
            "deadline": format_time(closes, protocol.timezone),
        }
    return {"subject": fill_placeholders(own.subject, values), "before": fill_placeholders(own.text, values)}


def _reachable(posted: OutgoingMail, round_id: int | None = None) -> Any:
    given = {"round": round_id or posted.mail.round_id, "seat": posted.mail.participant_id}
    row = posted.db.connection().execute(_FACTS, given).first()
    return row if row and row.wants_mail and row.email and not row.left else None


def _letter(posted: OutgoingMail, row: Any, link: str, closes: datetime, **more: Any) -> Letter:
    site, db, study = posted.site, posted.db, StudyKey(row.study_id, row.edition)
    protocol = translated_protocol(site, db, study, row.language)
    kind = outbox.INVITATION if posted.mail.kind in outbox.INVITATIONS else posted.mail.kind
    language, anyone = row.language or protocol.language, row.name and ANY_NAME
    facts = {"number": row.number, "closes": closes, "started": row.finished is not None, "ended": row.ended}
    facts |= {"goes_on": bool(row.goes_on)} | more
    if written := posted.mail.details.get("text"):
        own = text_of(db.get_one(TeamMail, written))
    else:
        own = wording_for(db, study.id, protocol_of(site, db, study), kind.partition(".")[2], language)

    def word() -> Letter:
        instead = filled_in(own, protocol, row.number, closes, language)
        to = Address(anyone, "")
        return render_letter(kind, to, ANY_LINK, study=protocol, language=language, instead=instead, **facts)

    form = site.rendered(protocol, (kind, language, anyone, own.subject, own.text, *facts.values()), word)
    return posted.merged(form, Address(row.name, row.email), link)


def _asking(posted: OutgoingMail, **facts: Any) -> Letter | None:
    """Write a letter that asks for answers, or none if this person cannot answer or has finished."""
    row = _reachable(posted)
    if not row or row.excluded or row.state != RoundState.OPEN or posted.now >= (closes := deadline_in(row)):
        return None
    if row.finished and posted.mail.kind != outbox.RESTORED:
        return None
    link = expert_link(posted.site, posted.mail.participant_id or 0, row.link_salt)
    return _letter(posted, row, link, closes, unsubscribe=f"{ANY_LINK}/mail", **facts)


invitation = secret_invitation = reminder = own_reminder = deadline = earlier = reworded = _asking


def message(posted: OutgoingMail) -> Letter | None:
    """Write the team's message to everyone, whether or not they have answered."""
    if not (row := _reachable(posted, round_in_view(posted.db, posted.mail.study_id or 0).id)):
        return None
    link = expert_link(posted.site, posted.mail.participant_id or 0, row.link_salt)
    return _letter(posted, row, link, deadline_in(row), unsubscribe=f"{ANY_LINK}/mail")


def restored(posted: OutgoingMail) -> Letter | None:
    """Tell the panel of a restore. Those who have finished get it too, as later changes may be lost."""
    return _asking(posted, backup=datetime.fromisoformat(posted.mail.details["backup"]))


def summary(posted: OutgoingMail) -> Letter | None:
    """Announce a round's summary. It holds no personal link, because people pass summaries on."""
    if not (row := _reachable(posted)):
        return None
    link = summary_link(posted.site, posted.mail.round_id or 0, row.salt)
    link += f"?language={row.language}" * bool(row.language)
    return _letter(posted, row, link, row.closes, commitment=row.commitment)


thanks = summary


def preview(
    protocol: Protocol,
    name: str,
    to: Address,
    link: str,
    *,
    language: str = "",
    words: MailText | None = None,
    round: tuple[int, datetime] | None = None,
) -> Letter:
    """Render a letter as this recipient would get it.

    By default it has the protocol's words, and the number and deadline of the first live round.
    """
    language = language or protocol.language
    number, closes = round or (protocol.imported + 1, protocol.windows[0].closes)
    protocol = translated(protocol, language)
    words = words or next((text for key, text in protocol.mails.items() if key == name), MailText())
    facts: dict[str, Any] = {
        "number": number,
        "closes": closes,
        "started": False,
        "ended": None,
        "commitment": "…",
    }
    instead = filled_in(words, protocol, number, closes, language)
    return render_letter(
        f"rounds.{name}", to, link, study=protocol, language=language, instead=instead, **facts
    )
