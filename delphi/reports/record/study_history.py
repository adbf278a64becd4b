"""What was planned and what happened, and what the record still lacks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from hashlib import sha256
from textwrap import shorten
from typing import Any

from delphi.analysis.rounds.summary import Analysis
from delphi.formatting import count, format_time, listed
from delphi.protocol.actions import Action
from delphi.protocol.record import DATA_SEEN, DEVIATION, MINUTES, SIGN_OFF, TOPICS, AuditStep, Statement
from delphi.protocol.rounds.lineage import Origin
from delphi.protocol.study import Protocol, RoundPlan

CHANGES: dict[str, str] = {
    Action.ITEM_REVISED: "Item {item} was reworded",
    Action.ITEM_ADDED: "Item {item} was added",
    Action.ITEM_DROPPED: "Item {item} was dropped",
    Action.ITEM_REOPENED: "Item {item} was asked again",
    Action.ROUND_AMENDED: "Round {round} opened with changes to its {topics}",
    Action.ROUND_ADDED: "Round {round} was added",
    Action.ROUND_REMOVED: "Round {round} was taken out of the schedule",
    Action.STUDY_REOPENED: "The study went on after it had ended",
    Action.ITEM_CLARIFIED: "Item {item} was clarified",
    Action.DOSSIER_ISSUED: "Item {item} got new evidence",
    Action.ROUND_EXTENDED: "Round {round} was extended",
    Action.ROUND_SHORTENED: "Round {round} was closed early",
    Action.ROUND_RESCHEDULED: "Round {round} was rescheduled",
    Action.STUDY_PAUSED: "The study was paused",
    Action.PROTOCOL_AMENDED: "The team amended the {parts}",
}
"""The wording of each audit action that departs from the protocol as it was created."""

_EVENTS: dict[str, str] = CHANGES | {
    Action.STUDY_CREATED: "The protocol was fixed",
    Action.PANEL_SEATED: "The panel gained {people}",
    Action.PANEL_REGROUPED: "The panel’s groups changed",
    Action.ROUND_IMPORTED: "Round {round}, which was run elsewhere, was imported",
    Action.STUDY_CONTINUED: "The protocol gained its live rounds, from round {round} on",
    Action.ROUND_OPENED: "Round {round} opened",
    Action.ROUND_HELD: "Round {round} was put on hold",
    Action.ROUND_CLOSED: "Round {round} closed and was frozen",
    Action.SUMMARY_RELEASED: "The summary of round {round} was released",
    Action.PERSON_EXTENDED: "Someone got more time in round {round}",
    Action.PERSON_RESTARTED: "A member was given a fresh start, under a new pseudonym",
    Action.ANSWERS_DISOWNED: "A mistyped address was corrected, and any open answers from it were set aside",
    Action.PAPER_DECLINED: "A paper form was refused, since its author was not invited to round {round}",
    Action.PAPER_ENTERED: "A paper form was keyed in for round {round}",
    Action.REASON_REDACTED: "A reason on item {item} was redacted",
    Action.ITEM_DECIDED: "The committee’s decision on item {item} was recorded",
    Action.FLAG_ANSWERED: "A flag of round {round} was answered",
    Action.MEETING_STARTED: "A meeting started",
    Action.MINUTE_TAKEN: "A minute was taken",
    Action.JUDGMENT_AGREED: "The meeting’s outcome on item {item} was recorded",
    Action.OUTCOME_MASKED: "A name was masked in the meeting’s outcome on item {item}",
    Action.MEETING_ENDED: "The meeting ended",
    Action.RECORD_REWORDED: "An erasure took a name out of the record’s entries",
    Action.STUDY_RESUMED: "The study was resumed",
    Action.DATABASE_RESTORED: "The database was restored from a backup",
    Action.STUDY_WAITING: "The study would have ended, and waited for its team",
    Action.STUDY_ENDED: "The study ended",
}
ORIGINS: dict[str, str] = {
    Origin.REWORDED: ", in place of an item that was asked in another way",
    Origin.MERGED: ", by merging items",
    Origin.SPLIT: ", by splitting an item",
    Origin.SUGGESTION: ", from the panel’s suggestions",
    Origin.THEME: ", from a theme in the panel’s answers",
    Origin.SELECTED: ", by the protocol’s selection from earlier results",
}
_HOLDS = {
    "few-answers": ", with too few answers",
    "not-invited": ", because invitations had not been sent",
    "time-lost": ", because the server had been unavailable",
}
_ACTORS = {"engine": "the round engine", "command": "a command on the server"}


def written_day(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def _is_news(step: AuditStep) -> bool:
    """An amendment without topics only follows changes to items, which have their own entries."""
    return step.details.get("topics") != []


def is_planned(step: AuditStep) -> bool:
    """Say whether an entry changes nothing, or only what the protocol's own selection or rule called for."""
    by_rule = step.action == Action.ROUND_REMOVED and step.actor == "engine"
    return (
        by_rule
        or not _is_news(step)
        or (step.details.get("origin") == Origin.SELECTED and step.actor == "engine")
    )


def amended_parts(details: Mapping[str, Any]) -> str:
    """Say what an amendment changed, and whether consent was asked again."""
    version = f" (now version {details['version']})" if "version" in details else ""
    again = ", and asked everyone to consent again" if details.get("asked_again") else ""
    return listed(details["parts"]) + version + again


def is_reminder(step: AuditStep) -> bool:
    if step.action == Action.ROUND_REMINDED:  # An anonymous study records reminders only in this way.
        return "people" not in step.details
    return step.action == Action.MAIL_SENT and "reminder" in step.details["kind"]


@dataclass(frozen=True)
class RecordedStatement:
    """A statement in the record, with the audit entry that says who made it and when."""

    statement: Statement
    step: AuditStep


@dataclass(frozen=True)
class Gap:
    """Something that the record still lacks."""

    text: str
    page: str = ""
    """The page on which to fill the gap, relative to the study's address."""


@dataclass(frozen=True)
class Turnover:
    """Why the number invited to an online round is not the number that the study began with."""

    joined: int
    """How many joined since the previous online round closed or, in the first round, since it opened."""
    gone: int
    """How many had left or been erased by the round's close, and gave no answer in it."""
    uninvited: int = 0
    """How many others the round was not for."""


@dataclass(frozen=True)
class StudyHistory:
    """A study's protocol, audit entries and statements, from which its record is written."""

    protocol: Protocol
    steps: Sequence[AuditStep]
    statements: Mapping[int, Statement]
    """The team's statements, by the number of their audit entry."""
    analysis: Analysis | None
    """The latest results, or None until a round has closed."""
    trained: int = 0
    """How many finished the lesson."""
    erased: int = 0
    seated: Mapping[int, int] = field(default_factory=dict)
    """How many people each audit entry added to the panel, also where they signed up themselves."""
    wordings: Mapping[tuple[str, int], str] = field(default_factory=dict)
    """Each item's wording, by item and version."""
    amendments: int = 0
    """How many audit entries could have changed what the record says, experts' own among them."""

    def masked(self, mask: Callable[[str], str]) -> "StudyHistory":
        """Mask members' names in the reasons that the team gave for its steps."""

        def shown(step: AuditStep) -> AuditStep:
            if not (reason := step.details.get("reason")):
                return step
            return step.model_copy(update={"details": {**step.details, "reason": mask(reason)}})

        return replace(self, steps=list(map(shown, self.steps)))

    def did(self, *actions: str) -> list[AuditStep]:
        """Return the audit entries that have any of these actions."""
        return [step for step in self.steps if step.action in actions]

    def history(self, topic: str) -> list[RecordedStatement]:
        written = (
            RecordedStatement(self.statements[step.number], step)
            for step in self.did(Action.RECORD_STATED, Action.RECORD_SIGNED)
            if step.number in self.statements
        )
        return [each for each in written if each.statement.topic == topic]

    def on(self, topic: str) -> list[RecordedStatement]:
        """Return a topic's statements: all of them if the topic keeps all, and otherwise the latest."""
        return self.history(topic)[0 if TOPICS[topic].keeps_all_entries else -1 :]

    @cached_property
    def events(self) -> list[AuditStep]:
        """List the audit entries for the timeline. The empty panel that a meeting starts with is left out."""
        return [step for step in self.did(*_EVENTS) if step.details.get("people") != 0 and _is_news(step)]

    def _opened(self, number: int) -> AuditStep:
        return [
            s for s in self.did(Action.ROUND_OPENED, Action.ROUND_IMPORTED) if s.details["round"] == number
        ][-1]

    def asked(self, number: int) -> list[str]:
        """Return the items with which a round began."""
        return list(self._opened(number).details["items"])

    def is_imported(self, step: AuditStep) -> bool:
        """Say whether an entry concerns a round that was run elsewhere. Its time is then the import's."""
        return bool(0 < step.details.get("round", 0) <= self.protocol.imported)

    def departures(self, *actions: str) -> list[AuditStep]:
        """Return the changes that were made after the protocol was fixed."""
        return [
            step for step in self.did(*actions or CHANGES) if not (self.is_imported(step) or is_planned(step))
        ]

    @cached_property
    def numbers(self) -> dict[str, str]:
        """The number by which every report calls each item."""
        return self.protocol.numbers

    def plan_of(self, number: int) -> RoundPlan:
        """Return an online round's plan. Imported rounds and votes take no place in the schedule."""
        return self.protocol.rounds[list(self.online).index(number)]

    @property
    def ending(self) -> AuditStep | None:
        """The entry that ended the study, unless the study has gone on since."""
        last = self.did(Action.STUDY_ENDED, Action.STUDY_REOPENED)[-1:]
        return next((step for step in last if step.action == Action.STUDY_ENDED), None)

    def was_vote(self, number: int) -> bool:
        return "meeting" in self._opened(number).details

    @cached_property
    def online(self) -> dict[int, Turnover]:
        """The closed rounds that were neither imported nor votes in a meeting."""
        found, since = dict[int, Turnover](), 0
        for close in self.did(Action.ROUND_CLOSED):
            number = close.details["round"]
            if number > self.protocol.imported and not self.was_vote(number):
                since = since or self._opened(number).number
                seats = {entry: people for entry, people in self.seated.items() if entry < close.number}
                joined = sum(people for entry, people in seats.items() if entry > since)
                others = sum(seats.values()) - close.details["invited"]
                uninvited = min(close.details.get("uninvited", 0), others)
                found[number] = Turnover(joined, others - uninvited, uninvited)
                since = close.number
        return found

    def worded(self, step: AuditStep) -> str:
        facts = {**step.details, "people": count(step.details.get("people", 0), "person", "people")}
        if step.action == Action.ROUND_CLOSED and facts["round"] <= self.protocol.imported:
            return f"Round {facts['round']} was frozen as it was imported"
        if question := self.protocol.named.get(facts.get("item", "")):
            facts["item"] = f"{self.numbers[question.id]} (“{shorten(question.text, 70, placeholder='…')}”)"
        if step.action == Action.PROTOCOL_AMENDED:
            facts["parts"] = amended_parts(facts)
        words = _EVENTS[step.action].format_map(facts | {"topics": listed(facts.get("topics", []))})
        words += ORIGINS.get(facts.get("origin", ""), "")
        if step.action == Action.ROUND_HELD:
            words += _HOLDS.get(facts.get("cause", "few-answers"), "")
        if step.action in CHANGES and self.is_imported(step):
            words += f" in the imported round {facts['round']}"
        return words + ", with a new meaning" * bool(facts.get("new_meaning"))

    def by(self, step: AuditStep) -> str:
        return _ACTORS.get(step.actor, step.actor)

    def when(self, step: AuditStep) -> str:
        return format_time(step.at, self.protocol.timezone)

    def local_day(self, time: datetime) -> date:
        return time.astimezone(self.protocol.zone).date()

    def last_day(self, end: datetime) -> date:
        """Return a deadline's local day. A deadline at midnight belongs to the day before."""
        return self.local_day(end - timedelta(microseconds=1))

    def day(self, step: AuditStep) -> date:
        return self.local_day(step.at)

    @cached_property
    def version(self) -> str:
        """Return a digest that changes with whatever the record says, other than a sign-off."""
        told = [step.model_dump_json() for step in self.did(*_EVENTS, Action.RECORD_STATED)]
        told += [str(self.amendments)] if self.amendments else []
        return sha256("\n".join(told).encode()).hexdigest()

    @cached_property
    def sign_offs(self) -> list[RecordedStatement]:
        return self.history(SIGN_OFF)

    @cached_property
    def standing(self) -> str:
        if current := [each for each in self.sign_offs if each.statement.covers == self.version]:
            return f"Signed off by {listed([*dict.fromkeys(self.by(each.step) for each in current)])}."
        return "Changed since it was last signed off." if self.sign_offs else "Not signed off."

    @cached_property
    def data_seen(self) -> date | None:
        return next((each.statement.day for each in self.on(DATA_SEEN)), None)

    def is_after_data(self, step: AuditStep) -> bool:
        return self.data_seen is not None and self.day(step) >= self.data_seen

    @cached_property
    def missing(self) -> list[Gap]:
        gaps = [
            Gap(f"{topic.title}: nothing has been entered.", f"record/{name}")
            for name, topic in TOPICS.items()
            if not self.on(name) and self.needs(name)
        ]
        explained = {each.statement.day for each in self.on(DEVIATION) if each.statement.authoriser}
        gaps += [
            Gap(
                f"{self.worded(step)} on {self.day(step)}, after trial data were first seen. "
                "No deviation of that date gives the rationale and who authorised it.",
                f"record/{DEVIATION}",
            )
            for step in self.departures()
            if self.is_after_data(step) and self.day(step) not in explained
        ]
        return gaps + self._unanswered_flags()

    def needs(self, topic: str) -> bool:
        """Say whether a topic needs a statement.

        It does not if the protocol covers it, or the study has nothing of the kind.
        """
        return self._needed.get(topic, True)

    @cached_property
    def _needed(self) -> dict[str, bool]:
        quantities = [
            item
            for item in self.protocol.questions.values()
            if item.family in ("quantity", "estimate", "event")
        ]
        return {
            "targets": not all(item.target for item in quantities),
            "evidence": any(item.dossier and not item.dossier.is_marked for item in self.protocol.items),
            "weights": bool(quantities) and not self.protocol.pooling.rationale.strip(),
            MINUTES: not self.did(Action.MINUTE_TAKEN),
            DATA_SEEN: bool(quantities),
        }

    def _unanswered_flags(self) -> list[Gap]:
        if not self.analysis:
            return [Gap("No round has closed, so there are no results.")]
        raised = {
            (r.round, r.question_id, flag.code)
            for r in self.analysis.items
            for flag in r.flags
            if r.needs_answer(flag)
        }
        raised |= {(r.round, "", flag.code) for r in self.analysis.rounds for flag in r.flags}
        answered = (step.details for step in self.did(Action.FLAG_ANSWERED))
        rounds = [round for round, *_ in raised - {(d["round"], d["item"], d["code"]) for d in answered}]
        return [
            Gap(
                f"Round {n}: {count(rounds.count(n), 'flag has', 'flags have')} no answer.",
                f"rounds/{n}/flags",
            )
            for n in sorted(set(rounds))
        ]
