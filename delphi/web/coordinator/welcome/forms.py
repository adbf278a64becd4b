"""The forms for a study's appearance, consent and sign-up questions, before and after launch."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import ClassVar

from flask import request

from delphi.errors import Refused
from delphi.i18n import language
from delphi.protocol.editing import edits
from delphi.protocol.editing.edits import Data
from delphi.protocol.study import Protocol
from delphi.protocol.validation import checked
from delphi.protocol.welcome.appearance import Appearance
from delphi.protocol.welcome.consent import Consent
from delphi.protocol.welcome.screening import Screening
from delphi.web.coordinator.builder.forms.fields import Setting, apply, naming_labels
from delphi.web.pages import form_text


def _uploads(field: str) -> list[Data]:
    """Read the files that were chosen in a field. A name has no spaces, so that Markdown can refer to it."""
    names = (
        (file, PureWindowsPath(file.filename or "").name) for file in request.files.getlist(field) if file
    )
    return [{"file": re.sub(r"[^\w.-]+", "-", name)[-100:], "content": file.read()} for file, name in names]


def _kept(files: Sequence[Data], field: str) -> list[Data]:
    return [each for each in files if f"{each['digest']}/{each['file']}" not in request.form.getlist(field)]


class Form:
    """A form for one part of a protocol, with that part's translations."""

    template: ClassVar[str]
    title: ClassVar[str]

    def __init__(self, protocol: Protocol) -> None:
        self.protocol = protocol
        self.data: Data = protocol.model_dump(mode="json", exclude={"items"})
        self.languages = {code: language(code).name for code in protocol.translations}

    def translated(self, setting: Setting, path: str) -> list[Setting]:
        """Return a field, followed by one for each translation. `path` is its place in a translation."""
        return [
            setting,
            *(
                replace(
                    setting, path=f"translations.{code}.{path}", label=f"{setting.label} in {name}", hint=""
                )
                for code, name in self.languages.items()
            ),
        ]

    @staticmethod
    def had_file(field: str) -> bool:
        """Say whether a file was sent in this field. A browser forgets it when the form is shown again."""
        return any(request.files.getlist(field))

    def sent(self) -> Protocol:
        """Return the protocol with the changes that were posted."""
        raise NotImplementedError


class AppearanceForm(Form):
    template, title = "appearance", "Logo and pictures"

    @property
    def fields(self) -> list[Setting]:
        hint = "Who runs the study. It stands beside the logo on pages, mails and PDFs."
        return [
            *self.translated(Setting("appearance.institution", "Institution", hint=hint), "institution"),
            Setting(
                "appearance.colour",
                "Colour",
                hint="Its code from your institution’s style guide, such as #8a1538. Links and buttons "
                "get a darker shade if they need it to stay readable.",
            ),
        ]

    def sent(self) -> Protocol:
        with naming_labels(
            [replace(each, path=each.path.removeprefix("appearance.")) for each in self.fields]
        ):
            data = apply(self.fields, self.data)
            own = data["appearance"]
            logo = _uploads("logo") or _kept([own["logo"]] if own["logo"] else [], "remove.logo")
            pictures = {
                each["file"]: each for each in (*_kept(own["pictures"], "remove"), *_uploads("pictures"))
            }
            files = {"logo": logo[0] if logo else None, "pictures": list(pictures.values())}
            appearance = checked(Appearance, own | files)
        return edits.edited(self.protocol, appearance=appearance, translations=data["translations"])


class IntroductionForm(Form):
    template, title = "introduction", "Introduction and contact"

    @property
    def fields(self) -> list[Setting]:
        return [
            *self.translated(Setting("introduction", "Introduction", "text"), "introduction"),
            *self.translated(
                Setting("contact", "Whom experts can ask", hint="Replies go to its address."), "contact"
            ),
        ]

    def sent(self) -> Protocol:
        with naming_labels(self.fields):
            data = apply(self.fields, self.data)
            texts = {key: data.get(key, "") for key in ("introduction", "contact")}
            return edits.edited(self.protocol, **texts, translations=data["translations"])


class _ListForm(Form):
    """A form with a list of statements or questions, and blank rows for more."""

    section: ClassVar[str]
    """The list's key in a translation."""
    noun: ClassVar[str]

    def __init__(self, protocol: Protocol, entries: Sequence[Data], blanks: int) -> None:
        super().__init__(protocol)
        self.data["rows"] = {each["id"]: each for each in entries}
        # A plus sign is in no id, so a blank row is never taken for an entry.
        keys = [*self.data["rows"], *(f"+{number}" for number in range(1, blanks + 1))]
        self.rows = [self.row(key, f"{self.noun.capitalize()} {n}") for n, key in enumerate(keys, 1)]

    def row(self, key: str, label: str) -> list[Setting]:
        raise NotImplementedError

    def row_field(self, key: str, setting: Setting) -> list[Setting]:
        own = replace(setting, path=f"rows.{key}.{setting.path}")
        return self.translated(own, f"{self.section}.{key}.{setting.path}")

    def sent_rows(self, others: Sequence[Setting]) -> tuple[Data, list[Data]]:
        """Apply the form. Return all the settings, and the entries that have a wording."""
        data = apply([*others, *(setting for row in self.rows for setting in row)], self.data)
        ids, taken = {}, set(self.data["rows"])
        for key, row in data["rows"].items():
            if "text" in row:
                ids[key] = row.get("id") or edits.short_name(row["text"], taken, otherwise=self.noun)
                taken.add(ids[key])
            elif "id" not in row and row.get("options"):
                raise Refused(f"A new {self.noun} has answers, but no wording.")
        data["translations"] = {
            code: texts
            | {self.section: {ids[k]: own for k, own in texts[self.section].items() if k in ids and own}}
            for code, texts in data["translations"].items()
        }
        return data, [data["rows"][key] | {"id": id} for key, id in ids.items()]


class ConsentForm(_ListForm):
    template, title, section, noun = "consent", "Consent form", "statements", "statement"
    label = Setting(
        "consent.label", "The committee’s name for this version", hint="Such as “Version 2.1, 3 March 2027”."
    )

    def __init__(self, protocol: Protocol) -> None:
        entries = [
            each.model_dump() | {"optional": not each.required} for each in protocol.consent.statements
        ]
        super().__init__(protocol, entries, blanks=max(2, 5 - len(entries)))

    def row(self, key: str, label: str) -> list[Setting]:
        wording = self.row_field(key, Setting("text", label, "text"))
        return [*wording, Setting(f"rows.{key}.optional", f"{label} is optional", "tick")]

    def sent(self) -> Protocol:
        data, rows = self.sent_rows([self.label])
        statements = [
            {"id": row["id"], "text": row["text"], "required": not row.get("optional")} for row in rows
        ]
        readers = form_text("sheet.language") if form_text("sheet.language") in self.languages else ""
        new = [each | {"language": readers} for each in _uploads("sheets")]
        sheets = [*_kept(data["consent"]["sheets"], "remove"), *new]
        with naming_labels([replace(self.label, path="label")]):
            consent = checked(Consent, data["consent"] | {"statements": statements, "sheets": sheets})
        return edits.edited(self.protocol, consent=consent, translations=data["translations"])


class ScreeningForm(_ListForm):
    template, title, section, noun = "screening", "Sign-up questions", "screening", "question"
    automatic = Setting(
        "screening.approve_automatically", "Approve applicants automatically if their answers qualify", "tick"
    )

    def __init__(self, protocol: Protocol) -> None:
        super().__init__(protocol, [each.model_dump() for each in protocol.screening.questions], blanks=2)

    def row(self, key: str, label: str) -> list[Setting]:
        answers = Setting(
            "options", f"Answers to {label.lower()}", "lines", "One a line. Empty for a typed answer."
        )
        hint = "Copy them from above, one a line. Empty if any answer will do."
        return [
            *self.row_field(key, Setting("text", label)),
            *self.row_field(key, answers),
            Setting(f"rows.{key}.eligible", f"Answers that qualify in {label.lower()}", "lines", hint),
        ]

    def sent(self) -> Protocol:
        data, questions = self.sent_rows([self.automatic])
        with naming_labels([self.automatic]):
            screening = checked(Screening, data["screening"] | {"questions": questions})
        return edits.edited(self.protocol, screening=screening, translations=data["translations"])
