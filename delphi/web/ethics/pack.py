"""Putting the ethics pack together. Its screens and mails come from a rehearsal, so they cannot drift."""

import pickle
import re
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any, get_args

from delphi.formatting import count, format_time, listed
from delphi.i18n import language as language_named
from delphi.mail.compose import LOGO_ID, Address, Letter
from delphi.markdown import markdown
from delphi.protocol.editing.edits import settings_of
from delphi.protocol.editing.rule_places import rule_in_words
from delphi.protocol.editing.timeline import timeline
from delphi.protocol.mails import MailName
from delphi.protocol.rounds.audience import group_limits
from delphi.protocol.study import Protocol
from delphi.protocol.translation import languages_of, translated
from delphi.protocol.welcome.appearance import Appearance
from delphi.reports.pdf import to_pdf
from delphi.reports.record.blocks import Block, Heading, Line, Paragraph, Run, Table, Transcript, as_html
from delphi.reports.record.transcripts import heading_of, transcript
from delphi.reports.record.word_document import as_docx
from delphi.reports.templating import environment
from delphi.subprocesses import make_in_subprocess, run_as_subprocess
from delphi.web.coordinator.builder.forms import method_fields
from delphi.web.ethics.rehearsal import BASE_URL, Rehearsal
from delphi.web.ethics.stored_data import SAFEGUARDS, stored_data
from delphi.workflow.mail.letters import TO_EXPERTS, render_letter
from delphi.workflow.mail.letters.rounds import preview

_ALWAYS_STATED = ("carry", "stop")
_ANYONE = Address("[name]", "")


@dataclass(frozen=True)
class EthicsPack:
    protocol: Protocol
    files: Mapping[str, bytes]
    groups: Mapping[str, int]
    """The size of each group on the draft's panel."""
    language: str
    """The language of the screens and mails."""
    now: datetime

    @property
    def appearance(self) -> Appearance:
        return self.protocol.appearance.with_contents(self.files)

    def _study(self) -> Iterator[Block]:
        protocol, zone = self.protocol, self.protocol.timezone
        yield Heading("1. Protocol")
        if protocol.introduction:
            yield transcript(self.appearance.with_pictures(markdown(protocol.introduction)))
        sizes = [f"{name or 'no group'}: {size}" for name, size in self.groups.items()]
        people = count(sum(self.groups.values()), "person", "people") + f" ({'; '.join(sizes)})" * (
            len(sizes) > 1
        )
        facts = {
            "Institution": protocol.appearance.institution or "Not stated",
            "Contact": protocol.contact or "Not stated",
            "Panel": f"{people} listed so far" if self.groups else "No one is listed yet",
            "Items": f"{count(len(protocol.items), 'item')}. Part 2 has their wordings",
            "Languages": listed([language_named(code).name for code in languages_of(protocol)]),
            "Privacy": "Experts are told: “{}”".format(" ".join(protocol.privacy_notice())),
            "Consensus rule": rule_in_words(protocol) or "None",
        }
        rounds = [
            (
                f"Round {each.number}",
                f"From {format_time(each.opens, zone) if each.opens else 'the launch'} to "
                f"{format_time(each.closes, zone)}, with {count(len(each.reminders), 'reminder')}. "
                f"It is for {plan.invitees or 'everyone'}.",
            )
            for each, plan in zip(timeline(protocol, self.now), protocol.rounds, strict=True)
        ]
        yield Table("The study", ("Topic", "Plan"), [*facts.items(), *rounds])
        data = settings_of(protocol)
        usual = {
            name: field.default for name, field in Protocol.model_fields.items() if name not in _ALWAYS_STATED
        }
        conduct = [
            (each.label, each.options.get(value, "Yes" if each.control == "tick" else value))
            for settings in method_fields.METHOD.values()
            for each in settings
            # A setting that was left alone belongs to an option that is off, or is of no concern.
            if (value := each.stored(data)) and not (each.control != "tick" and value == each.stored(usual))
        ]
        yield Table("How the rounds are run", ("Setting", "Choice"), conduct)

    def _consent(self) -> Iterator[Block]:
        consent, screening = self.protocol.consent, self.protocol.screening
        yield Heading("Consent", 2)
        yield Paragraph(
            "Each expert gets a personal link, and consents on its first page before they see any question. "
            "The time, the version of the form and the ticks are recorded. If the team amends the form, it "
            "can ask everyone again. Experts can skip any question, stop the mail, leave, or have themselves "
            "erased." + f" This form is called “{consent.label}”." * bool(consent.label)
        )
        if consent.statements:
            rows = [(each.text, "Required" if each.required else "Optional") for each in consent.statements]
            yield Table("Consent statements", ("Statement", "To take part"), rows)
        if names := [f"“{each.file}”" for each in consent.sheets]:
            yield Paragraph(
                f"Experts can download the information sheet: {listed(names)}. "
                "The PDF version of this pack has it among its attachments."
            )
        else:
            yield Paragraph("No information sheet is attached to the study yet.", missing=True)
        if screening.questions:
            rows = [(each.text, "; ".join(each.eligible) or "Any answer") for each in screening.questions]
            yield Table("Questions for those who sign up", ("Question", "Answers that qualify"), rows)
        if screening.approve_automatically:
            yield Paragraph("Applicants whose answers qualify join at once. The team decides on the others.")

    def _embedded(self, html: str) -> str:
        """Replace the addresses of the study's pictures by their contents."""

        def content(tag: re.Match[str]) -> str:
            logo = self.protocol.appearance.logo
            digest = tag[1] or (logo.digest if logo else "")
            return f'<img src="data:;base64,{b64encode(self.files[digest]).decode()}"'

        return re.sub(rf'<img src="(?:/files/(\w+)|cid:{LOGO_ID})"', content, html)

    def _screens(self, rehearsal: Rehearsal, entrances: int) -> Iterator[Block]:
        yield Heading("2. What experts see")
        yield Paragraph(
            "These are the study’s real pages, written out in reading order: ○ is a choice of one, ☐ a box "
            "to tick, [____] a field, [ Start ] a button and ▸ a part that unfolds. All figures and reasons "
            "come from a simulated panel. A page that repeats an earlier one is shortened or left out. A "
            "member of a group of under five, or one who joins late, is also warned that their answers could "
            "be recognised."
        )
        if rehearsal.rounds_shown < len(self.protocol.rounds):
            yield Paragraph(
                f"The items from round {rehearsal.rounds_shown + 1} on depend on the panel’s answers, so "
                "their pages cannot be shown yet."
            )
        yield Paragraph("Not shown are error messages, and a live meeting, which has the same consent form.")
        when, title = "", translated(self.protocol, self.language).title
        for screen in (*rehearsal.screens[entrances:], *rehearsal.screens[:entrances]):
            if screen.when != when:
                yield Heading(when := screen.when, 2)
            name = heading_of(screen.html).replace(title, "").strip(" :") or title
            yield Heading(name[0].upper() + name[1:], 3)
            yield transcript(self._embedded(screen.html), is_sample=screen.is_sample)

    def _letter(self, letter: Letter) -> Iterator[Block]:
        yield Heading(letter.subject, 3)
        sender = f"From: {letter.sender_name}" + f" · Replies go to {letter.reply_to}" * bool(letter.reply_to)
        body = letter.html.replace('" style="display:inline-block', '" class="button" style="')
        yield Transcript([Line([Run(sender)], "minor"), *transcript(self._embedded(body)).parts])

    def _occasional_letters(self, sent: set[str]) -> Iterator[Letter]:
        """Render every other kind of mail to experts that has a template, with made-up facts."""
        study, closes = translated(self.protocol, self.language), self.protocol.windows[0].closes
        news = {study.items[0].id: ["[The coordinator’s answer]"]}
        facts: dict[str, Any] = {
            "number": 1,
            "closes": closes,
            "backup": closes,
            "started": False,
            "ended": None,
        }
        facts |= {"group": "[group]", "mistyped": False, "commitment": "…"}
        facts["news"] = SimpleNamespace(until=closes, items=news.items)
        for name in environment().list_templates(filter_func=lambda name: name.startswith("mail/")):
            kind = name.removeprefix("mail/").removesuffix(".txt").replace("/", ".")
            if kind.partition(".")[0] in TO_EXPERTS and kind not in sent:
                link = None if kind == "panel.readdressed" else BASE_URL
                yield render_letter(kind, _ANYONE, link, study=study, language=self.language, **facts)

    def _mails(self, rehearsal: Rehearsal) -> Iterator[Block]:
        letters = dict(rehearsal.letters)
        joining = {key[0]: letters.pop(key) for key in list(letters) if key[0].startswith("panel.")}
        for name in get_args(MailName):  # These have the team's own wording, so each is shown in any case.
            sample = preview(self.protocol, name, _ANYONE, BASE_URL, language=self.language)
            letters.setdefault((f"rounds.{name}", False), sample)
        yield Heading("3. Mails that experts get")
        yield Heading("In the course of the study", 2)
        for letter in letters.values():
            yield from self._letter(letter)
        yield Heading("Only if the occasion arises", 2)
        yield Paragraph("The team can also write its own message or reminder to the panel.")
        for letter in (
            *joining.values(),
            *self._occasional_letters({*joining, *(kind for kind, _ in letters)}),
        ):
            if letter.subject != letter.sender_name:  # The team writes those that have no subject here.
                yield from self._letter(letter)

    def _data(self) -> Iterator[Block]:
        yield Heading("4. What is stored, who can see it, and for how long")
        for each in stored_data(self.protocol):
            if each.applies:
                yield Heading(each.what, 3)
                yield Paragraph(f"Who can see it: {each.who}\nHow long it is kept: {each.how_long}")
        yield Heading("Keeping and protecting the data", 2)
        yield Paragraph(
            "The server keeps a study’s data until whoever runs it deletes them. It sets no time limit."
        )
        if self.protocol.retention:
            yield Paragraph(f"The team’s plan: {self.protocol.retention}")
        else:
            yield Paragraph(
                "The team has yet to state where the data are kept, and for how long.", missing=True
            )
        yield from map(Paragraph, SAFEGUARDS)

    def _simulated_groups(self) -> Sequence[str]:
        limited = [group for _, groups in group_limits(self.protocol) for group in groups]
        others = [group for group in self.groups if group.casefold() not in map(str.casefold, limited)]
        return list(dict.fromkeys([*limited, *others[:2]])) or [""]

    def blocks(self) -> list[Block]:
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            rehearsal = Rehearsal(
                self.protocol, self.files, self._simulated_groups(), self.language, Path(folder)
            )
            rehearsal.run_entrances()
            entrances = len(rehearsal.screens)
            rehearsal.run()
        made = f"Ethics pack, made from the draft on {format_time(self.now, self.protocol.timezone)}."
        return [
            Paragraph(f"{made} Its parts are the protocol, the screens, the mails and the stored data."),
            *self._study(),
            *self._consent(),
            *self._screens(rehearsal, entrances),
            *self._mails(rehearsal),
            *self._data(),
        ]

    def file(self, extension: str) -> bytes:
        """Make the pack as "docx" or "pdf"."""
        title, blocks = self.protocol.title, self.blocks()
        if extension == "docx":
            return as_docx(title, blocks, self.appearance)
        sheets = [(each.file, self.files[each.digest]) for each in self.protocol.consent.sheets]
        return to_pdf(as_html(title, blocks, self.appearance, kind="Ethics pack"), sheets)


def ethics_file(pack: EthicsPack, extension: str) -> bytes:
    order = pickle.dumps(
        (pack.protocol.model_dump(), pack.files, pack.groups, pack.language, pack.now, extension)
    )
    return make_in_subprocess(
        __name__, order, what="The ethics pack", instead="The preview shows the same pages."
    )


def _ordered(order: bytes) -> bytes:
    protocol, files, groups, language, now, extension = pickle.loads(order)
    return EthicsPack(Protocol.model_validate(protocol), files, groups, language, now).file(extension)


if __name__ == "__main__":
    run_as_subprocess(_ordered)
