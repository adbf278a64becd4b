"""Running a study with a simulated panel in a throw-away installation, to collect its pages and mails."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from random import Random

from sqlmodel import col, select, update

from delphi.mail.compose import Letter
from delphi.protocol.editing import edits
from delphi.protocol.panel import Invitee
from delphi.protocol.study import Protocol
from delphi.settings import Settings
from delphi.store.models.panel import Applicant, SignUp
from delphi.store.models.studies import Mail, MailState, Participant, Round, RoundState, Study
from delphi.web.app import create_app
from delphi.web.ethics.sample_answers import SAMPLE_WORDS, sample_fields
from delphi.web.expert.questionnaire_pages import in_own_order, pages_of
from delphi.workflow.answers.domains import choose_domains
from delphi.workflow.answers.entries import Note, Part, Submission
from delphi.workflow.answers.lesson import finish_lesson
from delphi.workflow.answers.profiles import choose_language, save_profile
from delphi.workflow.answers.saving import finish, save_answers
from delphi.workflow.core import outbox
from delphi.workflow.core.site import Site
from delphi.workflow.mail.letters import OutgoingMail, letter_for
from delphi.workflow.ops.engine import tick
from delphi.workflow.panel import sign_ups
from delphi.workflow.studies.seats import Seat, expert_link, find_seat, give_consent, mail_merge_link
from delphi.workflow.studies.studies import rounds_of, store_study

BASE_URL = "https://study.example.org"
_GROUP_SIZE = 5
"""From this size on, pages show a group's figures."""
_LINK = re.compile(r'<a [^>]*?href="(?:https://study\.example\.org)?(/(?:e|s)/[^"#?]*)')


@dataclass(frozen=True)
class Screen:
    when: str
    """The step at which an expert meets it."""
    html: str
    is_sample: bool = False
    """Whether it repeats itself for each item, so that its first few are enough."""


class Rehearsal:
    """One run of a study. Nothing sends its mail, and it shares nothing with the real installation."""

    def __init__(
        self,
        protocol: Protocol,
        files: Mapping[str, bytes],
        groups: Sequence[str],
        language: str,
        folder: Path,
    ) -> None:
        self.now: datetime = protocol.windows[0].opens
        settings = Settings(
            data_dir=folder, database_url=None, base_url=BASE_URL, smtp_url="smtp://localhost"
        )
        self.site = Site(settings, clock=lambda: self.now)
        self.app = create_app(self.site)
        self.client = self.app.test_client()
        self.language, self.rng = language, Random(0)
        self.screens: list[Screen] = []
        self.letters: dict[tuple[str, bool], Letter] = {}
        """The first letter of each kind, and of the invitations to later rounds."""
        self.rounds_shown = 0
        self._routes_shown: set[str] = set()
        self._questions_shown: set[str] = set()
        self._carries_all = protocol.carry == "all"
        # These settings could keep a round from being reached.
        always = {"carry": "all", "stop": "last-round", "review_gate": False, "extend_under": None}
        self.protocol = edits.edited(protocol, **always)
        people = [group for group in groups for _ in range(_GROUP_SIZE)]
        panel = [Invitee(f"expert{k}@example.org", "[name]", group) for k, group in enumerate(people)]
        with self.site.db.write() as db:
            self.study: Study = store_study(
                db, self.protocol, panel, owner=None, by="", now=self.now, files=files
            )
            own = (
                select(Participant).where(Participant.study_id == self.study.id).order_by(col(Participant.id))
            )
            seats = db.exec(own).all()
        self.links = [
            expert_link(self.site, each.id, each.link_salt).removeprefix(BASE_URL) for each in seats
        ]
        self.merge_link = mail_merge_link(self.site, seats[-1].id, seats[-1].link_salt, None)
        self.groups = groups

    def _seat(self, link: str) -> Seat:
        with self.site.db.read() as db:
            seat = find_seat(self.site, db, link.rpartition("/")[2], now=self.now)
        assert seat
        return seat

    def _route(self, path: str) -> str:
        return str(self.app.url_map.bind("").match(path.removeprefix(BASE_URL))[0])

    def _show(
        self, when: str, path: str, form: Mapping[str, str] | None = None, *, is_sample: bool = False
    ) -> str:
        method, headers = "GET" if form is None else "POST", {"Accept-Language": self.language}
        reply = self.client.open(path, method=method, data=form, headers=headers, follow_redirects=True)
        if reply.status_code >= 500:
            raise RuntimeError(f"The page for “{when}” failed.")
        is_page = reply.status_code == 200 and reply.mimetype == "text/html"
        if is_page and all(reply.text != each.html for each in self.screens[-1:]):
            self.screens.append(Screen(when, reply.text, is_sample))
        self._routes_shown |= {self._route(path), self._route(reply.request.path)}
        return reply.text if is_page else ""

    def _follow_links(self, when: str, html: str) -> None:
        """Show one page of each route that this page links to, so that a new kind of page is not missed."""
        for path in _LINK.findall(html):
            if self._route(path) not in self._routes_shown:
                self._follow_links(when, self._show(when, path, is_sample=True))

    def _collect_mail(self) -> None:
        """Write the waiting letters, and mark them as sent, or the round would be held."""
        waiting = (col(Mail.state) == MailState.WAITING, col(Mail.coordinator_id).is_(None))
        with self.site.db.read() as db:
            for mail in db.exec(select(Mail).where(*waiting).order_by(col(Mail.id))).all():
                if letter := letter_for(OutgoingMail(self.site, db, mail, self.now)):
                    kind = outbox.INVITATION if mail.kind in outbox.INVITATIONS else mail.kind
                    self.letters.setdefault(
                        (kind, kind == outbox.INVITATION and self.rounds_shown > 0), letter
                    )
        with self.site.db.write() as db:
            db.exec(update(Mail).where(*waiting).values(state=MailState.SENT, sent=self.now))

    def _sign_up(self) -> None:
        when = "If the team opens a sign-up link"
        sign_ups.open_sign_up(self.site, self.study, self.groups, by="", now=self.now)
        with self.site.db.read() as db:
            link = sign_ups.sign_up_link(self.site, db.get_one(SignUp, self.study.id))
        self._show(when, link)
        self._show(when, link, {"email": "applicant@example.org"})
        self._collect_mail()
        with self.site.db.read() as db:
            link = sign_ups.confirmation_link(self.site, db.exec(select(Applicant)).one())
        self._show(when, link)
        answers = {
            f"screening.{q.id}": (*q.eligible, *q.options, "-")[0] for q in self.protocol.screening.questions
        }
        self._show(when, link, {"name": "[name]", "group": self.groups[0], **answers})

    def _enter(self, link: str, when: str = "") -> Seat:
        """Take an expert through the steps before the questions. With `when`, each step is shown."""

        def step(is_due: object, page: str = "") -> bool:
            if is_due and when:
                self._show(when, link + page)
            return bool(is_due)

        if step(not (seat := self._seat(link)).consented):
            give_consent(self.site, seat, now=self.now)
            if step(self.protocol.about, "/about"):
                save_profile(self.site, seat, {}, now=self.now)
            if step(self.protocol.lesson == "required", "/lesson"):
                finish_lesson(self.site, seat, now=self.now)
        if seat.round and step(
            offered := [name for name in seat.round.offered if name not in seat.domains], "/domains"
        ):
            choose_domains(self.site, seat, dict.fromkeys(offered, True), now=self.now)
        return self._seat(link)

    def _show_questions(self, link: str, seat: Seat, when: str, *, is_first: bool) -> str:
        """Show the pages that have new questions. The first reader's first page shows the feedback too."""
        assert seat.round
        with self.app.app_context(), self.site.db.read() as db:
            pages = pages_of(seat, in_own_order(db, seat, seat.round))
        html = ""
        for number, questions in enumerate(pages, 1):
            is_new = not self._questions_shown.issuperset(questions)
            if is_new or (is_first and number == 1):
                html += self._show(when, f"{link}/{seat.round.number}/{number}", is_sample=not is_new)
            self._questions_shown.update(questions)
        return html

    def _answer(self, seat: Seat) -> None:
        assert seat.round
        given = {}
        for id in seat.round.items:
            question = self.protocol.questions[id]
            takes_reason = self.protocol.reason_holder(question.item_id, seat.round.items) is question
            note = Part(Note(SAMPLE_WORDS), None) if takes_reason and self.rng.random() < 0.2 else None
            given[id] = Submission(Part(sample_fields(question, self.rng), None), note)
        save_answers(self.site, seat, seat.round, given, now=self.now)

    def _play(self, round: Round) -> None:
        when, seen = f"Round {round.number}", ""
        invited = [link for link in self.links if self._seat(link).round]
        for link in invited:
            is_reader = link == invited[0]
            seat = self._enter(link, when * is_reader)
            group = f", for the group “{seat.audience_group}”" * self.protocol.asks_by_group
            seen += self._show_questions(
                link, seat, when + group, is_first=is_reader and self.rounds_shown < 2
            )
            assert seat.round
            self._answer(seat)
            if is_reader and not self.rounds_shown:
                seen += self._show(when, f"{link}/{round.number}/review", is_sample=True)
            finish(self.site, seat, seat.round, now=self.now)
            if is_reader and not self.rounds_shown:
                seen += self._show(when, f"{link}/{round.number}/done")
        if self.protocol.real_time and invited:
            tick(self.site, self.now)
            self._show(f"{when}, once others have answered", f"{invited[0]}/{round.number}/1", is_sample=True)
        self._routes_shown.add("summary.summary")  # It is shown once, after the first round.
        self._follow_links("On request, by a link on the pages above", seen)
        self.rounds_shown += 1

    def _show_summary(self, when: str) -> None:
        """Show the first summary. It must not promise every item again if only the rehearsal asks all."""
        waiting = self._show(when, self.links[0], is_sample=True)
        with self.site.db.write() as db:
            later = [] if self._carries_all else rounds_of(db, self.study.id)[1:2]
            asked = {round.id: round.items for round in later}
            for round in later:
                round.items = []
        self._follow_links(when, waiting)
        if summary := next((path for path in _LINK.findall(waiting) if path.startswith("/s/")), ""):
            self._show(when, summary, is_sample=True)
        with self.site.db.write() as db:
            for id, items in asked.items():
                db.get_one(Round, id).items = items

    def run(self) -> None:
        for link in self.links:
            choose_language(self.site, self._seat(link), self.language, now=self.now)
        for number in range(len(self.protocol.rounds)):
            self.now = max(self.now, self._round(number).opens)
            tick(self.site, self.now)
            if (round := self._round(number)).state != RoundState.OPEN:
                break
            self._collect_mail()
            self._play(round)
            self.now = round.closes
            tick(self.site, self.now)
            self._collect_mail()
            if number == 0:
                self._show_summary(f"After round {round.number}")
        if self.rounds_shown == len(self.protocol.rounds):
            self._follow_links("At the end", self._show("At the end", self.links[0]))
        for wish in ("leave", "erase"):
            self._show("If someone leaves", f"{self.links[0]}/leave", {"wish": wish, "sure": wish})

    def run_entrances(self) -> None:
        """Show the other ways into the study. It comes first, while the study can still be joined."""
        self._show("If the team sends the links from its own mail program", self.merge_link)
        self._show("If someone has lost their link", "/lost")
        self._sign_up()

    def _round(self, position: int) -> Round:
        with self.site.db.read() as db:
            return rounds_of(db, self.study.id)[position]
