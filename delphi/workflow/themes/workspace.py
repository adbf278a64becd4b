"""A study's texts with their coding, as its team sees them."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from sqlmodel import Session, col, select

from delphi.analysis.base.disclosure import group_order_in, shareable_groups
from delphi.analysis.base.judgments import Judgments
from delphi.analysis.base.masking import NameMask
from delphi.analysis.themes.agreement import CoderAgreement, coder_agreement
from delphi.analysis.themes.coding import Codes, Coding, Split, StepKind
from delphi.analysis.themes.counts import ThemeCount, count_themes
from delphi.analysis.themes.digest import SharedCodes, shared_codes, shared_names, shared_words
from delphi.analysis.themes.points import CodableText, MaskedText, Point, points_of
from delphi.errors import Refused
from delphi.protocol.study import Protocol
from delphi.reports.charts.svg import shortened
from delphi.reports.report import Report
from delphi.store.models.meetings import Meeting
from delphi.store.models.studies import Study
from delphi.workflow.answers.judgments import closed_rounds
from delphi.workflow.answers.results.coding_log import coding_of, texts_of
from delphi.workflow.answers.results.summaries import results_of
from delphi.workflow.core.site import Site
from delphi.workflow.studies.masking import name_mask
from delphi.workflow.studies.redactions import Redactions, redactions_of
from delphi.workflow.studies.studies import protocol_of
from delphi.workflow.themes.nominal_groups import IDEAS, NominalGroup, nominal_group

LONGEST_NAME = 300


@dataclass
class Material:
    """All that can be coded. It changes far less often than the coding, so it is cached apart."""

    report: Report | None
    groups: list[NominalGroup]
    texts: list[CodableText]
    ids: dict[str, str]
    """What pages and the API call each text, by its source. It tells nothing of the author."""
    mask: NameMask
    redactions: Redactions
    _points: tuple[dict[str, Split], list[Point]] | None = field(default=None, init=False)

    @cached_property
    def by_id(self) -> dict[str, CodableText]:
        return {self.ids[text.source]: text for text in self.texts}

    def points(self, splits: dict[str, Split]) -> list[Point]:
        if (known := self._points) is None or known[0] != splits:
            points = [point for text in self.texts for point in points_of(text, splits.get(text.source))]
            self._points = known = splits, points
        return known[1]


def _side_order(side: str) -> tuple[float, str]:
    """Put the highest ratings first, and the sides that have no number last."""
    number = re.search(r"-?\d+", side)
    return -int(number[0]) if number else math.inf, side


def _material(site: Site, db: Session, study: Study, meetings: tuple[int, ...]) -> Material:
    last = max((round.number for round in closed_rounds(db, study.id)), default=0)

    def read() -> Material:
        report = results_of(site, db, study, last, "coordinator") if last else None
        groups = [nominal_group(site, db, id) for id in meetings]
        texts = [
            *(idea for each in groups for idea in each.ideas),
            *(report.memo.get("texts", lambda: texts_of(report.judgments)) if report else ()),
        ]
        ids = {text.source: site.links.seal(f"text-{study.id}", text.source)[:16] for text in texts}
        return Material(
            report, groups, texts, ids, name_mask(site, db, study.id), redactions_of(db, study.id)
        )

    editions = select(Meeting.id, Study.edition).join(Study).where(col(Meeting.id).in_(meetings))
    others = frozenset(map(tuple, db.exec(editions))) if meetings else None
    return site.codings.get(("material", study.id, study.edition, last, others), read)


@dataclass(frozen=True)
class Workspace:
    """Everything about a study's coding at one moment. It holds private words, so it is for editors only."""

    study_id: int
    protocol: Protocol
    coding: Coding
    material: Material

    @classmethod
    def of(cls, site: Site, db: Session, study: Study) -> "Workspace":
        coding = coding_of(site, db, study)
        return cls(
            study.id, protocol_of(site, db, study), coding, _material(site, db, study, coding.meetings)
        )

    def as_of(self, steps: int) -> "Workspace":
        """Return the workspace as it was after that many steps, with today's texts."""
        return replace(self, coding=self.coding.as_of(steps))

    @cached_property
    def points(self) -> list[Point]:
        return self.material.points(self.coding.splits)

    @cached_property
    def rounds(self) -> list[int]:
        """The rounds that have something to code, with `IDEAS` if there are any."""
        return sorted({text.round for text in self.material.texts})

    def item_of(self, question: str) -> str:
        return self.protocol.questions[question].item_id if question else ""

    def points_in(self, round: int | None, item: str = "") -> list[Point]:
        """Return the points of one round or of all, on one item or on all."""
        points = self.points if round is None else [each for each in self.points if each.text.round == round]
        own = {question.id for question in self.protocol.questions_of(item)}
        return [each for each in points if each.text.question in own] if item else points

    def id_of(self, point: Point) -> str:
        return f"{self.material.ids[point.key[0]]}-{point.key[1]}"

    def siblings(self, text: CodableText) -> list[Point]:
        return points_of(text, self.coding.splits.get(text.source))

    def point(self, id: str) -> Point:
        own, _, part = id.partition("-")
        if (text := self.material.by_id.get(own)) is None:
            raise Refused("There is no such comment. Its author may have had it erased.")
        if found := [point for point in self.siblings(text) if point.key[1] == part]:
            return found[0]
        raise Refused("This comment has been split differently meanwhile. Code its new points.")

    def masked(self, text: CodableText) -> MaskedText:
        return MaskedText(text.text, self.material.mask)

    def words(self, point: Point) -> str:
        """Return a point's words with names masked."""
        return self.masked(point.text).words(point)

    def shared_words(self, text: CodableText) -> dict[str, str]:
        """Return what the panel may read of a text's points, by part."""
        instead = self.material.redactions.get((text.round, text.expert, text.question))
        return shared_words(text, self.coding, instead, self.material.mask)

    def panel_words(self, point: Point) -> str | None:
        """Return a point as the panel may read it, or None if it is private or was redacted away."""
        return self.shared_words(point.text).get(point.key[1])

    def wording(self, text: CodableText) -> str:
        """Return the question as it was worded when the text was written, or an idea's group."""
        if not (report := self.material.report) or text.round == IDEAS:
            return text.group
        question = report.judgments.plan.questions[text.question]
        return report.wordings.get((question.id, text.round), question.text)

    def is_blind(self, coder: int, round: int) -> bool:
        """Return whether this coordinator is the round's second coder, and is still at work."""
        return round in self.coding.blind and self.coding.second_coders[round] == coder

    def require_sight(self, coder: int, round: int | None) -> None:
        if any(self.is_blind(coder, each) for each in (self.rounds if round is None else [round])):
            raise Refused("You are coding blind, so the other coder’s work is hidden until you finish.")

    def codes_of(self, coder: int, round: int) -> Codes:
        """Return the codes that this coordinator works on."""
        return self.coding.second if self.is_blind(coder, round) else self.coding.codes

    @cached_property
    def _unnamed(self) -> dict[int, Point]:
        """The first point of each theme that has no name."""
        found: dict[int, Point] = {}
        if wanted := {theme for theme, name in self.coding.names.items() if not name}:
            points = {point.key: point for point in self.points}
            for key, themes in (*self.coding.codes.items(), *self.coding.second.items()):
                for theme in themes:
                    if theme in wanted and theme not in found and key in points:
                        found[theme] = points[key]
        return found

    @cached_property
    def labels(self) -> dict[int, str]:
        """What the team's pages call each theme. One with neither a name nor a point is left out."""
        found = {theme: self.material.mask(name) for theme, name in self.coding.names.items()}
        found |= {theme: shortened(self.words(point), LONGEST_NAME) for theme, point in self._unnamed.items()}
        return {theme: label for theme, label in found.items() if label}

    @cached_property
    def panel_labels(self) -> dict[int, str]:
        """Each theme's name for the panel. It is empty for an unnamed one with only private words."""
        material, codes = self.material, self.coding.codes
        found = shared_names(material.texts, self.coding, material.redactions, material.mask)
        for point in (*self._unnamed.values(), *self.points):
            for theme in codes.get(point.key, ()):
                if not found[theme]:
                    found[theme] = shortened(self.panel_words(point) or "", LONGEST_NAME)
        return found

    def points_under(self, themes: Iterable[int], round: int | None = None, item: str = "") -> list[Point]:
        """Return the points of these themes, and of any into which they were merged."""
        wanted, codes = set(self.coding.current(themes)), self.coding.codes
        return [
            each for each in self.points_in(round, item) if not wanted.isdisjoint(codes.get(each.key, ()))
        ]

    def shown_groups(self, round: int, item: str = "") -> list[str]:
        """Return the groups that are large enough to be counted apart, by the rule of the panel's figures."""
        if not self.material.report or round == IDEAS:
            return []
        judgments = self.material.report.judgments
        sizes, total = judgments.once(Judgments.turnout, round)
        order = judgments.once(group_order_in, round)
        shown = shareable_groups(sizes, total, order)
        for question in self.protocol.questions_of(item):
            if (now := judgments.latest(question.id, round)) and now.round == round:
                own = Counter(judgments.roster.groups[now.groups].tolist())
                shown = shareable_groups(own, own.total(), [name for name in order if name in shown])
        return sorted(shown)

    def sides(self, round: int, item: str = "") -> list[str]:
        """List the sides from which a point has a theme, in the order of the scale where there is one."""
        points = (point for point in self.points_in(round, item) if self.coding.codes.get(point.key))
        return sorted({point.text.side for point in points} - {""}, key=_side_order)

    def is_changed_since_release(self, round: int) -> bool:
        """Return whether releasing the round's digest again would change it."""
        steps = self.coding.released[round]
        if all(step.kind == StepKind.RELEASE for step in self.coding.steps[steps:]):
            return False
        return self.shared_codes(round) != self.as_of(steps).shared_codes(round)

    def shared_codes(self, round: int) -> dict[str, SharedCodes]:
        """Return what a release would now tell the panel, by question."""
        material = self.material
        return shared_codes(material.texts, self.coding, round, material.redactions, material.mask)

    def counts(self, round: int, item: str = "") -> list[ThemeCount]:
        return count_themes(self.points_in(round, item), self.coding.codes, self.shown_groups(round, item))

    def _coded_twice(self, round: int) -> list[Point]:
        first, second = self.coding.first, self.coding.second
        points = [] if round in self.coding.blind else self.points_in(round)
        return [point for point in points if point.key in first and point.key in second]

    def agreement(self, round: int) -> CoderAgreement | None:
        """Compare the two coders' own codes, once the second has finished. Settling changes none of it."""
        pairs = [(self.coding.first[p.key], self.coding.second[p.key]) for p in self._coded_twice(round)]
        return coder_agreement(pairs) if pairs else None

    def disagreements(self, round: int) -> list[Point]:
        """Return the points on which the coders differ, and which no one has settled."""
        coding = self.coding
        differing = (p for p in self._coded_twice(round) if coding.first[p.key] != coding.second[p.key])
        return [point for point in differing if point.key not in coding.settled]
