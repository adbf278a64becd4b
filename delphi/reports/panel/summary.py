"""The panel's summary as one reader sees it: on a page, in a file or in print."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from delphi.analysis.families.ratings import RatingResult
from delphi.formatting import listed, number
from delphi.i18n import N_, _, ngettext, spoken
from delphi.protocol.rounds.decisions import Decision
from delphi.protocol.rules.outcomes import TOO_FEW, Outcome
from delphi.protocol.study import Protocol
from delphi.questions.base import shown_reason
from delphi.questions.rating import Rating
from delphi.reports.figures import palette
from delphi.reports.panel import pictures
from delphi.reports.panel.cover import Cover, next_in_words
from delphi.reports.panel.findings import Finding, checks_in_words, doubt_in_words, finding, headline
from delphi.reports.panel.items import ShownItem, ShownResult
from delphi.reports.panel.outline import Outline, OutlineItem
from delphi.reports.panel.quotes import abridged, excerpt
from delphi.reports.panel.rule_statements import rule_statements
from delphi.reports.panel.rule_words import Topic
from delphi.reports.panel.wording import Wording
from delphi.reports.report import Report, RoundComments

_MOST_CHARTED = 400
_MOST_BARS, _MOST_KEYS, _LONGEST_LINK = 30, 6, 150
_MOST_FITTED, _MOST_LISTED = 60, 5
_MEANINGS = {
    "in": N_("The panel agreed to include these."),
    "none": N_("The panel did not agree on these."),
    "out": N_("The panel agreed to leave these out."),
}
N_("Dropped")


class OverviewBar(NamedTuple):
    name: str
    address: str
    picture: Markup


@dataclass(frozen=True)
class PanelSummary:
    """Make and render it in one language, the current one."""

    report: Report
    """The panel's version."""
    outline: Outline
    cover: Cover = field(default_factory=Cover)
    medium: str = "page"
    """It is "page" or "meeting" in the web app, and otherwise ".html" or ".pdf"."""
    page: int | None = None
    """Which of the outline's pages is shown, or None for all the items."""
    only: Sequence[OutlineItem] | None = None
    """The items to show in place of a page."""
    pseudonym: str | None = None
    """The reader's, behind their own link."""
    keep: Callable[[object, Callable[[], list[RoundComments]]], list[RoundComments]] = lambda _key, make: (
        make()
    )
    """Caches masked reasons, which take longer than all else."""

    @property
    def is_item_page(self) -> bool:
        """Whether this is one item's own page, which shows everything on it."""
        return self.medium == "page" and self.only is not None

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.report.judgments.plan)

    @property
    def title(self) -> str:
        plan = self.wording.plan
        return plan.title if isinstance(plan, Protocol) and plan.translations else self.report.title

    @cached_property
    def topic(self) -> Topic:
        return Topic(
            criteria={each.id: (each.name, each.question) for each in self.wording.plan.criteria},
            label=self.wording.outcome,
        )

    @cached_property
    def reader(self) -> int | None:
        """The reader's place in the roster. It is -1 if they never answered, and None on the shared page."""
        if self.pseudonym is None:
            return None
        places = np.flatnonzero(self.report.judgments.roster.experts == self.pseudonym)
        return int(places[0]) if len(places) else -1

    @cached_property
    def items(self) -> list[ShownItem]:
        whole = self.outline.pages[self.page - 1] if self.page else self.outline.items
        return [ShownItem(self, item) for item in (whole if self.only is None else self.only)]

    @property
    def domains(self) -> list[tuple[str, list[ShownItem]]]:
        """The items under each domain's name, which is empty in a study without domains."""
        has_domains = bool(self.outline.items and self.outline.items[0].domain)
        found = groupby(self.items, lambda item: item.planned.domain)
        return [(self.wording.domain(name) if has_domains else "", list(own)) for name, own in found]

    @cached_property
    def questions(self) -> int:
        return sum(len(item.planned.section.entries) for item in self.items)

    @cached_property
    def has_charts(self) -> bool:
        """Whether each row's detail has room for its charts, which grow with the groups."""
        bars = sum(3 + len(each.result.groups) for item in self.items for each in item.results)
        return self.is_item_page or self.medium == ".html" or bars <= _MOST_CHARTED

    def quoted(self, reason: str) -> str:
        """Return a reason as it is shown: cut short, where the item's own page has the whole."""
        text = shown_reason(reason)
        return excerpt(text) if self.medium == "page" and not self.is_item_page else text

    @cached_property
    def extent(self) -> tuple[float, float]:
        rated = [
            (each.result, each.question.scale)
            for item in self.items
            for each in item.results
            if isinstance(each.result, RatingResult) and isinstance(each.question, Rating) and each.result.n
        ]
        return pictures.diverging_extent(rated)

    @cached_property
    def item_replications(self) -> dict[tuple[str, int], float | None]:
        rounds = self.report.analysis.rounds
        return {
            (each.item, round.round): each.replication for round in rounds for each in round.item_outcomes
        }

    def address(self, item: OutlineItem) -> str:
        """Return the address of an item's row, relative to this page's."""
        page = self.outline.page_of[item.section.id]
        return f"{f'?page={page}' if self.page not in (None, page) else ''}#item-{item.section.number}"

    def link_words(self, item: OutlineItem) -> str:
        return abridged(self.wording.item(item.section.id).text, _LONGEST_LINK)

    @property
    def note(self) -> tuple[str, str] | None:
        """The covering note's language and text: the reader's if there is one, and else the study's own."""
        plan, notes = self.report.judgments.plan, self.cover.notes
        preferred = (spoken.get(), plan.language if isinstance(plan, Protocol) else "", *notes)
        return next(((language, notes[language]) for language in preferred if language in notes), None)

    @property
    def next_step(self) -> str:
        step = self.cover.next_step
        return next_in_words(step, self.outline, self.report.timezone) if step else ""

    def turnout(self, round: int, by_group: bool = True) -> str:
        result = next(each for each in self.report.analysis.rounds if each.round == round)
        record, n = self.report.records.get(round), result.experts
        if round in self.report.votes:
            words = _("This round was a vote in a meeting.") + " "
            words += ngettext("%(n)s person voted", "%(n)s people voted", n, n=number(n))
        elif record and record.invited == n:
            words = _("All %(n)s people invited answered", n=number(n))
        elif record and record.invited > n:
            words = _(
                "%(n)s of the %(invited)s people invited answered",
                n=number(n),
                invited=number(record.invited),
            )
        else:
            words = ngettext("%(n)s person answered", "%(n)s people answered", n, n=number(n))
        sizes = [
            f"{name}\N{NO-BREAK SPACE}{number(size)}"
            for name, size in result.groups.items()
            if by_group and size < n
        ]
        if sizes and (others := n - sum(result.groups.values())):
            sizes.append(_("others %(n)s", n=number(others)))
        return f"{words} ({', '.join(sizes)})." if sizes else f"{words}."

    def _without_outcomes(self) -> str:
        outline, kinds = self.outline, self.outline.kinds.keys() - {"text"}
        if outline.by_criterion:
            return _("The panel judged the items in several ways. Each bar counts how many had each result.")
        if outline.rankings:
            return _("The panel’s answers put the items in order of priority.")
        if not kinds:
            return _("This round gathered the panel’s ideas. Nothing was voted on.")
        if kinds == {"ranking"}:
            return _("The panel put the options in order.")
        if kinds <= {"quantity", "estimate", "event", "dependence"}:
            return _("The panel gave its estimates. Each result below has a middle value and a range.")
        return _("The panel’s answers are shown below. No rule turned them into a decision.")

    @property
    def verdict(self) -> str:
        """Say in one sentence how much was decided."""
        totals = self.outline.totals
        judged, decided = sum(totals.values()), sum(n for outcome, n in totals.items() if outcome.sign)
        if not judged:
            return self._without_outcomes()
        if judged == 1:
            return _("The panel reached a decision.") if decided else _("The panel did not reach a decision.")
        if decided in (0, judged):
            words = (
                _("The panel reached a decision on all %(n)s items.")
                if decided
                else _("The panel reached no decision on any of the %(n)s items.")
            )
            return words % {"n": number(judged)}
        return _(
            "The panel reached a decision on %(decided)s of %(n)s items.",
            decided=number(decided),
            n=number(judged),
        )

    @cached_property
    def colours(self) -> dict[Outcome, str]:
        return palette.outcome_colours(self.outline.outcomes)

    def swatch(self, outcome: Outcome) -> Markup:
        return pictures.swatch(self.colours[outcome])

    def meaning(self, outcome: Outcome) -> str:
        """Explain our own words for an outcome. A protocol's own are explained by its rule."""
        is_a_list = all(entry.question.family in ("rating", "choice") for entry in self.outline.judged_alike)
        is_explained = outcome.is_usual and outcome != TOO_FEW and (is_a_list or not outcome.sign)
        return _(_MEANINGS[outcome.verdict]) if is_explained else ""

    def _bars(self, rows: Sequence[tuple[str, str, Counter[Outcome]]]) -> list[OverviewBar]:
        most, bars = max(counts.total() for *_rest, counts in rows), []
        for name, address, counts in rows:
            parts = {self.wording.outcome(o): (counts[o], self.colours[o]) for o in self.colours if counts[o]}
            bars.append(OverviewBar(name, address, pictures.outcome_bar(parts, most)))
        return bars

    @cached_property
    def overview(self) -> list[OverviewBar]:
        """The outcomes in each domain, and then on each criterion that is judged on its own."""
        outline = self.outline
        firsts = {item.domain: item for item in reversed(outline.items)}
        rows = [
            (self.wording.domain(name), self.address(firsts[name]), counts)
            for name, counts in outline.by_domain.items()
            if 1 < len(outline.by_domain) <= _MOST_BARS or outline.by_criterion
        ][:_MOST_BARS]
        rows += [
            (name, "", outline.by_criterion[id])
            for id, (name, _question) in self.topic.criteria.items()
            if id in outline.by_criterion
        ]
        return self._bars(rows) if rows else []

    @cached_property
    def scale_keys(self) -> list[tuple[str, list[tuple[Markup, str]]]]:
        """The key to the bars of each scale on the page, with the criteria that use it."""
        found = dict[object, tuple[Rating, dict[str, None]]]()
        for each in self._rated:
            question = each.question
            assert isinstance(question, Rating)
            found.setdefault((question.scale, question.anchors), (question, {}))[1][each.criterion] = None
        return [
            (listed([*filter(None, names)]) * (len(found) > 1), pictures.scale_key(question))
            for question, names in [*found.values()][:_MOST_KEYS]
        ]

    @property
    def share_in_words(self) -> str:
        """Say what the figure beside a bar is."""
        spans = {
            q.scale.span(q.scale.favoured) for each in self._rated if isinstance(q := each.question, Rating)
        }
        if len(spans) == 1:
            return _("The figure beside a bar is the share who rated %(band)s.", band=spans.pop())
        return _("The figure beside a bar is the share of people in its darkest part.") if spans else ""

    @property
    def has_close_calls(self) -> bool:
        return any(item.is_close or any(each.is_close for each in item.results) for item in self.items)

    @property
    def has_ranges_on_lines(self) -> bool:
        return any(each.estimate for item in self.items if item.results[1:] for each in item.results)

    @cached_property
    def _rated(self) -> list[ShownResult]:
        return [each for item in self.items for each in item.results if each.share]

    @cached_property
    def rules(self) -> list[tuple[str, str]]:
        return rule_statements(self.outline, self.wording, self.topic)

    @cached_property
    def divided(self) -> list[tuple[OutlineItem, str]]:
        flagged = [(item, headline(flag, item.result_with(flag))) for item, flag in self.outline.divided]
        return flagged + [
            (item, _("Agreed overall, but not in every group")) for item in self.outline.held_back
        ]

    @property
    def doubts(self) -> list[tuple[str, Sequence[OutlineItem]]]:
        """Each kind of overconfidence in words, with its items if they are few or marked in their rows."""
        return [
            (doubt_in_words(kind, len(own)), own if kind == "too-narrow" or len(own) <= _MOST_LISTED else ())
            for kind, own in self.outline.doubts.items()
        ]

    @property
    def checks(self) -> str:
        return checks_in_words(self.report.last.checks)

    def decision_on(self, item: OutlineItem) -> Decision | None:
        return self.report.decisions.get(item.section.id)

    @property
    def departures(self) -> list[OutlineItem]:
        """The items on which the study team decided otherwise than the vote."""
        return [
            item
            for item in self.outline.items
            if (decision := self.decision_on(item))
            and decision.departs_from(self.report.outcome_of(item.section.id))
        ]

    @cached_property
    def round_findings(self) -> list[Finding]:
        """What was found about the round as a whole, and the earlier such findings that the team answered."""
        report, found = self.report, []
        answered = [(flag, answer) for _round, flag, answer in report.earlier_answers.get("", [])]
        for flag, answer in [*((flag, report.answer(flag)) for flag in report.last.flags), *answered]:
            entry = report.circling(flag) if flag.options else None
            question = self.wording.question(entry.question) if entry else None
            found.append(finding(flag, question, None, answer))
        return [each for each in found if each and each.is_prominent]

    @property
    def font_sizes(self) -> tuple[float, ...]:
        """The sizes in points at which to try for three pages. A patient cannot be asked to read under 9."""
        return (10.5, 9.7, 9) if self.questions <= _MOST_FITTED else (9.5,)

    @property
    def criteria_asked(self) -> list[tuple[str, str]]:
        """Each criterion's name with its question, since the rows give only the name."""
        used = {each.question.criterion for item in self.items for each in item.results}
        named = [(name, asked.text) for id, (name, asked) in self.topic.criteria.items() if id in used]
        return [(name, text) for name, text in named if name != text]

    @property
    def has_rule_by_group(self) -> bool:
        return any(entry.rule.by_group for entry in self.outline.judged_alike)
