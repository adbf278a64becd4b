"""Letters to the panel about clarifications and the discussion."""

from collections.abc import Callable
from typing import Any

from delphi.mail.compose import Address, Letter
from delphi.protocol.study import Protocol
from delphi.store.models.studies import Contact, Participant, Study
from delphi.workflow.answers.messages import clarifications, interlude
from delphi.workflow.mail.letters import OutgoingMail
from delphi.workflow.studies.seats import expert_link
from delphi.workflow.studies.studies import translated_protocol


def _letter(posted: OutgoingMail, news: Callable[[Study, Protocol], Any]) -> Letter | None:
    """Write a letter with news, or none if there is no news any more or this person wants no mail."""
    site, db, id = posted.site, posted.db, posted.mail.participant_id
    seat, contact = db.get(Participant, id), db.get(Contact, id)
    study = db.get_one(Study, posted.mail.study_id)
    if study.ended or not (seat and contact and contact.email and contact.wants_mail) or seat.left:
        return None
    protocol = translated_protocol(site, db, study, seat.language)
    if not (found := news(study, protocol)):
        return None
    link, language = expert_link(site, seat.id, seat.link_salt), seat.language or protocol.language
    to = Address(contact.name, contact.email)
    return posted.letter(to, link, study=protocol, language=language, unsubscribe=f"{link}/mail", news=found)


def clarified(posted: OutgoingMail) -> Letter | None:
    since = posted.mail.details["since"]
    return _letter(posted, lambda study, protocol: clarifications(posted.db, study.id, protocol, since))


def discussion(posted: OutgoingMail) -> Letter | None:
    return _letter(posted, lambda study, protocol: interlude(posted.db, study.id, protocol))


def consent(posted: OutgoingMail) -> Letter | None:
    """Announce an amended consent form. It goes to all alike, so the team cannot tell who had consented."""
    return _letter(posted, lambda _study, protocol: protocol.consent.version)
