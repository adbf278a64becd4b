"""The protocol: a study's plan, schedule and wording, as its study file gives them."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    BeforeValidator,
    Field,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from delphi.formatting import listed
from delphi.protocol.conduct import Conduct
from delphi.protocol.criteria import Criterion
from delphi.protocol.mails import MailName, MailText
from delphi.protocol.plan import Item, Plan
from delphi.protocol.rounds.audience import Audiences, Invites, check_audiences, group_limits, shared_groups
from delphi.protocol.rounds.schedule import Window, to_utc
from delphi.protocol.rounds.selection import OptionList, Selection, check_selections
from delphi.protocol.rules.rule import Rule
from delphi.protocol.rules.rulebook import Rulebook
from delphi.protocol.scenarios import with_scenarios
from delphi.protocol.translation import Path, Translation, check_translations, originals_of
from delphi.protocol.welcome.appearance import Appearance
from delphi.protocol.welcome.consent import Consent
from delphi.protocol.welcome.privacy import privacy_notice
from delphi.protocol.welcome.screening import Screening
from delphi.questions.base import BaseItem, Groups, Question, Spec, Wording
from delphi.questions.conditional import Conditional
from delphi.questions.dossier import LARGEST_EVIDENCE, Attachment
from delphi.questions.quantity import Quantity
from delphi.questions.single_value import Dependence
from delphi.questions.spec import MarkdownText

MOST_ITEMS, MOST_QUESTIONS, MOST_CRITERIA = 5_000, 20_000, 50
OWN_FILES = (("appearance", "logo"), ("appearance", "pictures"), ("consent", "sheets"))
"""The settings that hold a file, or a list of files, of the study as a whole."""
ADDED, SET_ASIDE = "added", "set aside"
"""The amendments after which a round no longer has its planned place in the schedule."""


def _date_or_time(given: Any) -> Any:
    """Keep a bare date apart from midnight, also when it comes in quotes."""
    try:
        if isinstance(given, str):
            given = (date if len(given.strip()) <= 10 else datetime).fromisoformat(given.strip())
        if isinstance(given, date) and 1900 < given.year < 3000:
            return given
    except ValueError:
        pass
    raise ValueError(f"“{given}” is not a date. Write 2027-03-01, or 2027-03-01T09:00:00 with a time")


When = Annotated[datetime | date, BeforeValidator(_date_or_time)]


class RoundPlan(Spec):
    opens: When
    closes: When
    reminders: tuple[When, ...] | None = None
    """The reminders' times, or None for the default ones."""
    asks: Literal["all", "written", "judged"] = "all"
    """Which items the round asks. A classic study asks for written answers first, and for judgments later."""
    criteria: tuple[str, ...] = ()
    """The ids of the criteria that it asks. With none, it asks all."""
    rule: Rule | None = None
    criterion_rules: dict[str, Rule] = {}
    item_rule: Rule | None = None
    """Each of these three replaces the study's, or the criterion's, in this round."""
    groups: Groups = ()
    """The only groups that are invited. With none, all are."""
    invites: Invites = "everyone"
    """Whether it is only for those who answered the round before, or any earlier round."""
    introduction: MarkdownText = ""
    """Its opening words, which experts read above the first item."""
    select: Selection | None = None
    """Which items it asks, in place of those that the round before carries forward."""
    lists: tuple[OptionList, ...] = Field(default=(), max_length=50)
    amended: tuple[str, ...] = Field(default=(), exclude_if=lambda topics: not topics)
    """What was changed after the launch, such as “rule”. It is never written by hand."""

    @property
    def selections(self) -> list[Selection]:
        return [*filter(None, [self.select]), *(each.select for each in self.lists)]

    @property
    def invitees(self) -> str:
        """Whom the round is for, in words, or nothing if it is for everyone."""
        who = f"the members of {listed([f'“{group}”' for group in self.groups])}" if self.groups else ""
        if self.invites == "everyone":
            return who
        answered = "the round before" if self.invites == "last-respondents" else "an earlier round"
        return f"{who or 'those'} who answered {answered}"

    def covers(self, question: Question) -> bool:
        if self.criteria and question.cell and question.criterion not in self.criteria:
            return False
        return self.asks == "all" or (self.asks == "written") == question.is_prose


class Protocol(Plan, Conduct):
    most_questions: ClassVar[int] = MOST_QUESTIONS

    slug: str
    title: Wording = Field(max_length=200)
    timezone: str = "UTC"
    introduction: MarkdownText = ""
    contact: str = Field(default="", max_length=300)
    """Whom experts can ask, as it is printed on their pages and mails."""
    appearance: Appearance = Appearance()
    consent: Consent = Consent()
    screening: Screening = Screening()
    retention: str = Field(default="", max_length=2_000)
    """Where the team keeps the data and for how long, as the ethics pack states it. Nothing enforces it."""
    imported: int = Field(default=0, ge=0, le=50)
    """How many rounds were run elsewhere and imported. They come before `rounds`, and have no dates."""
    rounds: tuple[RoundPlan, ...] = Field(max_length=50)
    criteria: tuple[Criterion, ...] = Field(default=(), max_length=MOST_CRITERIA)
    items: tuple[Item, ...] = Field(min_length=1, max_length=MOST_ITEMS)
    page_size: int = Field(default=25, ge=1, le=100)
    count_unfinished: bool = True
    """Whether saved answers count although the expert never pressed Finish."""
    lesson: Literal["offered", "required", "off"] = "offered"
    """The lesson on judging uncertainty: a link beside questions that need it, or a step before the items."""
    mails: dict[MailName, MailText] = {}
    language: str = "en"
    translations: dict[str, Translation] = {}
    pilot: bool = False
    """Whether this is a trial run, whose answers do not count."""
    simulated: bool = False

    @field_validator("slug")
    @classmethod
    def _fits_an_address(cls, slug: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", slug):
            raise ValueError("use up to 64 letters, digits, hyphens and underscores, such as knee-2027")
        return slug

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            return ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            for zone in available_timezones():
                if zone.lower() == name.strip().lower().replace(" ", "_"):
                    return zone
        raise ValueError(f"“{name}” is not a time zone. Write one such as Europe/London or America/New_York")

    @field_validator("items", mode="wrap")
    @classmethod
    def _generate_scenarios(cls, given: Any, read: ValidatorFunctionWrapHandler) -> Any:
        return with_scenarios(given, read, MOST_ITEMS)

    @field_validator("items", "criteria")
    @classmethod
    def _usable_ids(cls, items: Sequence[BaseItem | Criterion], info: ValidationInfo) -> Any:
        for name, uses in Counter(item.id for item in items).items():
            if uses > 1:
                raise ValueError(f"{uses} {info.field_name} have the id “{name}”")
            if not re.fullmatch(r"\w[\w.-]{0,63}", name):
                raise ValueError(f"the id “{name}” must be up to 64 letters, digits, dots, - and _")
        return items

    @model_validator(mode="after")
    def _rounds_in_order(self) -> Self:
        for number, window in enumerate(self.windows, 1):
            if window.closes <= window.opens:
                raise ValueError(f"round {self.imported + number} closes before it opens")
            if any(not window.opens < time < window.closes for time in self.reminders(number) or []):
                raise ValueError(f"round {self.imported + number} has a reminder outside its own time")
        for number, (earlier, later) in enumerate(pairwise(self.windows), self.imported + 2):
            is_planned = {ADDED, SET_ASIDE}.isdisjoint(self.rounds[number - self.imported - 1].amended)
            if is_planned and later.opens < earlier.closes:
                raise ValueError(f"round {number} opens before round {number - 1} closes")
        return self

    @model_validator(mode="after")
    def _rounds_name_criteria(self) -> Self:
        for number, round in enumerate(self.rounds, self.imported + 1):
            if unknown := [id for id in round.criteria if id not in self.criteria_by_id]:
                raise ValueError(f"round {number}: the study has no criterion “{unknown[0]}”")
        return self

    @model_validator(mode="after")
    def _rules_of_rounds_fit(self) -> Self:
        for number, round in enumerate(self.rounds, self.imported + 1):
            if (book := self.rulebook(number)) != self.study_rulebook and not self.is_amended:
                try:
                    self.check_rules(book, filter(round.covers, self.questions.values()))
                except ValueError as error:
                    raise ValueError(f"round {number}: {error}") from None
        return self

    @model_validator(mode="after")
    def _items_build_on_quantities(self) -> Self:
        earlier: set[str] = set()
        for item in self._quantities:
            if isinstance(item, Conditional) and item.given not in earlier:
                raise ValueError(
                    f"item “{item.id}”: “given” must be the id of a quantity that comes before it"
                )
            if isinstance(item, Dependence):
                if not (item.between and earlier.issuperset(item.between)):
                    raise ValueError(
                        f"item “{item.id}”: “between” must hold the ids of two quantities that come before it"
                    )
            else:
                earlier.add(item.id)
        return self

    @model_validator(mode="after")
    def _evidence_fits(self) -> Self:
        if sum(each.size for each in self.attachments.values()) > LARGEST_EVIDENCE:
            raise ValueError(f"the attachments come to more than {LARGEST_EVIDENCE // 1_000_000} MB")
        return self

    @model_validator(mode="after")
    def _audiences_fit(self) -> Self:
        check_audiences(self)
        return self

    @model_validator(mode="after")
    def _first_round_asks_something(self) -> Self:
        """Only round 1 is checked, since later ones may wait for items drawn from its answers."""
        if not (self.rounds or self.imported):
            raise ValueError("“rounds” needs at least one round")
        if self.rounds and not self.is_amended and not any(self.asked_in(id, 1) for id in self.questions):
            raise ValueError("round 1 would ask nothing. Add an item that it asks, or let it ask all items")
        return self

    @model_validator(mode="after")
    def _selections_fit(self) -> Self:
        check_selections(self)
        return self

    @model_validator(mode="after")
    def _translations_fit(self) -> Self:
        check_translations(self)
        return self

    @property
    def is_amended(self) -> bool:
        return any(round.amended for round in self.rounds)

    @cached_property
    def _rulebooks(self) -> dict[int, Rulebook]:
        study = self.study_rulebook
        return {
            number: Rulebook(
                rule=round.rule or study.rule,
                criteria=study.criteria | round.criterion_rules,
                item_rule=round.item_rule or study.item_rule,
                judges_estimates=study.judges_estimates,
                unjudged=study.unjudged,
            )
            for number, round in enumerate(self.rounds, self.imported + 1)
        }

    def rulebook(self, round: int) -> Rulebook:
        return self._rulebooks.get(round, self.study_rulebook)

    def privacy_notice(self) -> list[str]:
        return privacy_notice(self, has_imported_rounds=bool(self.imported))

    def asked_in(self, question_id: str, round_number: int) -> bool:
        round, groups = self.rounds[round_number - 1], self.audiences.groups.get(question_id)
        reaches_someone = groups is None or bool(groups and shared_groups(groups, round.groups))
        return reaches_someone and round.covers(self.questions[question_id])

    def asked(self, round_number: int) -> list[str]:
        return [id for id in self.questions if self.asked_in(id, round_number)]

    @cached_property
    def audiences(self) -> Audiences:
        """Who is asked each question. A translated copy renames domains, so ask the study's own protocol."""
        return Audiences(self)

    @cached_property
    def asks_by_group(self) -> bool:
        """Whether any round, domain, criterion or item is only for some groups."""
        return any(group_limits(self))

    @property
    def drops_absentees(self) -> bool:
        """Whether any round is only for earlier respondents."""
        return any(round.invites != "everyone" for round in self.rounds)

    @property
    def limits_invitations(self) -> bool:
        """Whether a round may leave a member of the panel out."""
        return self.asks_by_group or self.drops_absentees

    @cached_property
    def attachments(self) -> dict[str, Attachment]:
        """Every file of the study, keyed by its digest."""
        return {each.digest: each for each in self.files}

    @property
    def files(self) -> list[Attachment]:
        """The items' attachments and the study's own files. One content can occur under several names."""
        evidence = (each for item in self.items if item.dossier for each in item.dossier.attachments)
        return [*evidence, *self.own_files]

    @property
    def own_files(self) -> list[Attachment]:
        """The logo, the pictures and the information sheets."""
        return [*self.appearance.files, *self.consent.sheets]

    @cached_property
    def related(self) -> dict[str, list[str]]:
        """Maps each item that cannot be interpreted alone to the items whose answers it needs."""
        dependences = [item.id for item in self._quantities if isinstance(item, Dependence)]
        conditions = {q.id: [q.given] for q in self._quantities if isinstance(q, Conditional)}
        return conditions | dict.fromkeys(dependences, dependences)

    @cached_property
    def _quantities(self) -> list[Quantity]:
        return [each for each in self.questions.values() if isinstance(each, Quantity)]

    @cached_property
    def originals(self) -> dict[Path, str]:
        """Every text that a translation can replace, by its path."""
        return originals_of(self)

    @cached_property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @cached_property
    def windows(self) -> list[Window]:
        return [
            Window(to_utc(round.opens, self.zone), to_utc(round.closes, self.zone, end_of_day=True))
            for round in self.rounds
        ]

    def reminders(self, number: int) -> list[datetime] | None:
        given = self.rounds[number - 1].reminders
        return None if given is None else sorted(to_utc(time, self.zone) for time in given)
