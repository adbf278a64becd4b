"""A launched study's welcome: who has consented to what, and amending it."""

from collections.abc import Iterator
from io import StringIO

from flask import Blueprint, abort
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.files.sheets import as_text, write_sheet
from delphi.protocol.study import Protocol
from delphi.store.models.training import AttachedFile
from delphi.web.coordinator.access import (
    current_actor,
    load_my_study,
    my_study,
    redirect_with_message,
    require_sign_in,
    show_refusal_on,
    study_page,
)
from delphi.web.coordinator.welcome import forms
from delphi.web.downloads import csv_download
from delphi.web.files import file_reply
from delphi.web.pages import current_site, form_text
from delphi.web.paging import Paging
from delphi.workflow.studies.amendments import amend_study
from delphi.workflow.studies.consent import ConsentVersion, NamedConsent, consent_versions, named_consents
from delphi.workflow.studies.studies import protocol_of

routes = Blueprint("welcome", __name__, url_prefix="/studies/<slug>/welcome")
routes.before_request(require_sign_in)

_FORMS: dict[str, type[forms.Form]] = {
    each.template: each
    for each in (forms.IntroductionForm, forms.AppearanceForm, forms.ConsentForm, forms.ScreeningForm)
}
_PART = f"/<any({', '.join(_FORMS)}):part>"


@routes.get("/")
def overview(slug: str) -> Response:
    with current_site().db.read() as db:
        study = my_study(db, slug)
        return study_page(db, study, "welcome/overview", versions=consent_versions(db, study))


@routes.get("/files/<digest>")
def sheet(slug: str, digest: str) -> Response:
    """Download the information sheet of any version of the consent form."""
    with current_site().db.read() as db:
        study = my_study(db, slug)
        sheets = {
            each.digest: each for version in consent_versions(db, study) for each in version.consent.sheets
        }
        return file_reply(
            sheets.get(digest) or abort(404), db.get_one(AttachedFile, (study.id, digest)).content
        )


@routes.get(_PART)
def show(slug: str, part: str, error: str | None = None) -> Response:
    site = current_site()
    with site.db.read() as db:
        study = my_study(db, slug, "editor")
        return study_page(db, study, "welcome/amend", error, part=_FORMS[part](protocol_of(site, db, study)))


@routes.post(_PART)
@show_refusal_on(show)
def amend(slug: str, part: str) -> Response:
    site, study, again = current_site(), load_my_study(slug), form_text("again")
    if part == "consent" and again not in ("yes", "no"):
        raise Refused("Say whether those who have consented must be asked again.")
    amend_study(
        site,
        study,
        lambda protocol: _FORMS[part](protocol).sent(),
        reason=form_text("reason"),
        ask_again=again == "yes",
        by=current_actor(),
        now=site.now(),
    )
    asked = " Everyone is asked for consent again, and keeps their answers." * (again == "yes")
    return redirect_with_message(f"The amendment is saved and recorded.{asked}", ".overview", slug=slug)


@routes.get("/people")
def people(slug: str) -> Response:
    with current_site().db.read() as db:
        study = my_study(db, slug, "editor")
        found = named_consents(db, study)
        forms = {each.consent.version: each.consent for each in consent_versions(db, study)}
        return study_page(
            db, study, "welcome/people", people=found, forms=forms, paging=Paging(len(found), 100)
        )


def _rows(
    protocol: Protocol, people: list[NamedConsent], versions: list[ConsentVersion]
) -> Iterator[list[str]]:
    by_version = {each.consent.version: each.consent for each in versions}
    for person in people:
        if not person.records:
            yield [person.name, person.email, *[""] * 6, "yes" if person.has_consented else "not recorded"]
        for record in person.records:
            form, at = (
                by_version[record.version],
                record.at.astimezone(protocol.zone).isoformat(timespec="minutes"),
            )
            given = [person.name, person.email, at, str(form.version), form.label, record.language]
            if not form.required:
                yield [*given, "I have read this and agree to take part.", "yes", "yes"]
            for each in form.statements:
                yield [
                    *given,
                    each.text,
                    *("yes" if fact else "no" for fact in (each.required, each.id in record.agreed)),
                ]


@routes.get("/people.csv")
def people_file(slug: str) -> Response:
    site, out = current_site(), StringIO()
    with site.db.read() as db:
        study = my_study(db, slug, "editor")
        rows = _rows(protocol_of(site, db, study), named_consents(db, study), consent_versions(db, study))
    header = ["name", "email", "time", "version", "label", "language", "statement", "required", "agreed"]
    write_sheet(out, header, ([*map(as_text, row)] for row in rows))
    return csv_download(out, f"{slug}-consent")
