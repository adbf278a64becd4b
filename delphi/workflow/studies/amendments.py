"""Amending a launched study's welcome: its introduction, appearance, consent form and sign-up questions."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from sqlmodel import Session

from delphi.errors import Refused
from delphi.protocol.actions import Action
from delphi.protocol.study import Protocol
from delphi.store.models.studies import RoundState, Study
from delphi.workflow.core import audit, outbox
from delphi.workflow.core.site import Site
from delphi.workflow.studies.studies import amend_settings, protocol_of, rounds_of, store_attachments

CONSENT_CHANGED = "messages.consent"
_LONGEST_REASON = 2_000


def _parts(protocol: Protocol) -> dict[str, Any]:
    """Return each part that can be amended, with its translations, by the name that the record gives it."""

    def part(setting: str, *translated: str) -> Any:
        texts = {code: each.model_dump(include={*translated}) for code, each in protocol.translations.items()}
        return protocol.model_dump(include={setting}), texts

    return {
        "introduction": part("introduction", "introduction"),
        "contact": part("contact", "contact"),
        "appearance": part("appearance", "institution"),
        "consent form": part("consent", "statements"),
        "sign-up questions": part("screening", "screening"),
    }


def _require_pictures_kept(before: Protocol, after: Protocol) -> None:
    now = {each.file: each.digest for each in after.appearance.pictures}
    for picture in before.appearance.pictures:
        if now.get(picture.file) != picture.digest:
            raise Refused(
                f"Experts may have seen the picture “{picture.file}”, so it cannot change. "
                "Upload the new one under another name."
            )


def _mail_the_panel(db: Session, trail: audit.TrailWriter, now: datetime) -> None:
    """Tell every member, since writing only to those who had consented would show the team who they are."""
    if any(round.state != RoundState.SCHEDULED for round in rounds_of(db, trail.trail)):
        seats, key = db.exec(outbox.reachable_seats(trail.trail)), f"{trail.trail}:{trail.length}"
        outbox.queue_for_seats(db, CONSENT_CHANGED, key, seats, now=now, study_id=trail.trail)


def amend_study(
    site: Site,
    study: Study,
    change: Callable[[Protocol], Protocol],
    *,
    reason: str,
    by: str,
    now: datetime,
    ask_again: bool = False,
) -> Protocol:
    """Store what `change` does to the parts that can be amended, and return the protocol.

    A changed consent form gets a new version. With `ask_again`, everyone must agree to it.
    """
    with site.db.write() as db:
        trail, study = audit.lock_trail(db, study.id), db.get_one(Study, study.id)
        before = protocol_of(site, db, study)
        after = change(before)
        old, new = _parts(before), _parts(after)
        if not (parts := [name for name in old if old[name] != new[name]]):
            raise Refused("Nothing has changed.")
        if not 0 < len(reason) <= _LONGEST_REASON:
            raise Refused(f"Give a reason of up to {_LONGEST_REASON:,} characters. It goes into the record.")
        _require_pictures_kept(before, after)
        keys = {"introduction", "contact", "appearance", "consent", "screening", "translations"}
        was, settings = (each.model_dump(mode="json", include=keys) for each in (before, after))
        facts: dict[str, Any] = {"parts": parts, "reason": reason}
        if "consent form" in parts:
            if study.ended:
                raise Refused("The study has ended, so its consent form cannot change.")
            if not ask_again and after.consent.required - before.consent.required:
                raise Refused("There is a new required statement, so everyone has to be asked again.")
            version = before.consent.version + 1
            valid_from = version if ask_again else before.consent.valid_from
            settings["consent"] |= {"version": version, "valid_from": valid_from}
            facts |= {"version": version, "asked_again": ask_again}
        store_attachments(db, study.id, after)
        facts |= amend_settings(study, {key: value for key, value in settings.items() if value != was[key]})
        trail.record(Action.PROTOCOL_AMENDED, now=now, by=by, **facts)
        if facts.get("asked_again"):
            _mail_the_panel(db, trail, now)
        return protocol_of(site, db, study)
