"""A launched study's welcome: amending it, and who has consented to what."""

from collections.abc import Sequence
from typing import Any

from pydantic import AwareDatetime, Field

from delphi.errors import Refused
from delphi.protocol.editing import edits
from delphi.protocol.study import Protocol
from delphi.protocol.translation import AboutTranslation
from delphi.protocol.welcome.appearance import Appearance
from delphi.protocol.welcome.consent import Consent
from delphi.protocol.welcome.screening import Screening
from delphi.store.models.studies import Coordinator, Study
from delphi.web.api.problems import Fault, refuse
from delphi.web.api.resource import Given, Reply, Resource
from delphi.web.pages import current_site
from delphi.workflow.accounts.coordinators import actor
from delphi.workflow.studies.amendments import amend_study
from delphi.workflow.studies.consent import consent_versions, named_consents

routes = Resource("welcome")


class WelcomeTranslation(Given):
    introduction: str | None = None
    contact: str | None = None
    institution: str | None = None
    statements: dict[str, AboutTranslation] | None = None
    screening: dict[str, AboutTranslation] | None = None


class Amendment(Given):
    """Each part that is given replaces the present one whole. A file that stays is given as it was read."""

    reason: str = Field(min_length=1)
    ask_again: bool | None = None
    """Whether everyone must consent again. It is needed with `consent`, and refused without."""
    introduction: str | None = None
    contact: str | None = None
    appearance: Appearance | None = None
    consent: Consent | None = None
    """The server sets its `version` and `valid_from`."""
    screening: Screening | None = None
    translations: dict[str, WelcomeTranslation] = {}
    """The changed parts' texts in the study's other languages."""


class Welcome(Reply):
    introduction: str
    contact: str
    appearance: Appearance
    consent: Consent
    screening: Screening


class ConsentCount(Reply):
    consent: Consent
    people: int
    agreed: dict[str, int]
    """How many agreed to each statement, by its id."""


class GivenConsent(Reply):
    at: AwareDatetime
    version: int
    language: str
    agreed: list[str]


class ConsentingPerson(Reply):
    name: str
    email: str
    has_consented: bool
    records: list[GivenConsent]


class Consents(Reply):
    versions: list[ConsentCount]
    people: list[ConsentingPerson]
    """Empty in an anonymous study."""


def _parts_in(given: Given, *others: str) -> dict[str, Any]:
    return {name: part for name, part in given if part is not None and name not in others}


def _amended(before: Protocol, body: Amendment) -> Protocol:
    if unknown := sorted(body.translations.keys() - before.translations.keys()):
        raise Refused(f"The study has no translation “{unknown[0]}”.")
    parts = _parts_in(body, "reason", "ask_again", "translations")
    if body.consent:
        parts["consent"] = body.consent.model_copy(
            update=before.consent.model_dump(include={"version", "valid_from"})
        )
    lists: dict[str, Sequence[Any]] = {
        "statements": (body.consent or before.consent).statements,
        "screening": (body.screening or before.screening).questions,
    }
    translations = {}
    for code, translation in before.translations.items():
        texts = dict(translation)
        for name, entries in lists.items():  # A removed entry takes its translation with it.
            texts[name] = {each.id: texts[name][each.id] for each in entries if each.id in texts[name]}
        translations[code] = texts | _parts_in(body.translations.get(code, WelcomeTranslation()))
    return edits.edited(before, **parts, translations=translations)


@routes.operation("POST", "/studies/<slug>/amendments")
def amend_welcome(caller: Coordinator, study: Study, body: Amendment) -> Welcome:
    """Amend the introduction, contact, appearance, consent form or sign-up questions, for the record."""
    if (body.ask_again is None) != (body.consent is None):
        refuse(422, Fault(field="ask_again", cause="Give it with `consent`, and only then."))
    site = current_site()
    after = amend_study(
        site,
        study,
        lambda before: _amended(before, body),
        reason=body.reason,
        ask_again=bool(body.ask_again),
        by=actor(caller),
        now=site.now(),
    )
    return Welcome.model_validate(after.model_dump(include={*Welcome.model_fields}))


@routes.operation("GET", "/studies/<slug>/consents", role="editor")
def list_consents(study: Study) -> Consents:
    """Count the consent to each version of the form. A confidential study also lists it by name."""
    with current_site().db.read() as db:
        found = {"versions": consent_versions(db, study), "people": named_consents(db, study)}
        return Consents.model_validate(found)
