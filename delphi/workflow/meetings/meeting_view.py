"""What the room sees of a meeting, and what its record holds."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from markupsafe import Markup
from sqlalchemy import bindparam
from sqlalchemy import select as select_columns
from sqlmodel import Session, col, select

from delphi.analysis.audience.attendee_comparison import AttendeeComparison, compare
from delphi.analysis.audience.filtering import Audience
from delphi.analysis.base.results import ItemResult
from delphi.i18n import _
from delphi.protocol.rules.bands import as_judged
from delphi.protocol.study import Protocol
from delphi.protocol.translation import translated
from delphi.questions.base import Question
from delphi.reports.panel.findings import Finding, finding
from delphi.reports.panel.outline import paged
from delphi.reports.panel.summary import PanelSummary
from delphi.reports.panel.wording import readable_in
from delphi.reports.report import Report, ReportItem
from delphi.reports.templating import bundle, render, xml_safe
from delphi.store.connections.database import table
from delphi.store.models.meetings import Agreement, Attendee, Meeting, Minute
from delphi.store.models.studies import Contact, Participant, Round, Study, Trail
from delphi.workflow.answers.idea_board import Board, board_of
from delphi.workflow.answers.judgments import closed_rounds
from delphi.workflow.answers.results.panel_summaries import outline_of
from delphi.workflow.answers.results.summaries import report_on
from delphi.workflow.core.links import id_in_token
from delphi.workflow.core.site import Site
from delphi.workflow.meetings import (
    agreed_judgments,
    ideas,
    outcome_drafts,
    room,
    stages,
    transactions,
    votes,
)
from delphi.workflow.meetings.turnout import Turnout, turnout_of
from delphi.workflow.rounds import meeting_rounds
from delphi.workflow.rounds.invitees import count_entitled
from delphi.workflow.studies.appearance import appearance_of
from delphi.workflow.studies.masking import name_mask
from delphi.workflow.studies.seats import OpenRound
from delphi.workflow.studies.studies import protocol_of

_meetings, _trails = table(Meeting), table(Trail)
_PULSE = (
    select_columns(*_meetings.c["salt", "beat"], _trails.c.length)
    .join(_trails, _trails.c.id == _meetings.c.study_id)
    .where(_meetings.c.id == bindparam("id"))
)


def pulse(site: Site, token: str) -> str | None:
    """Return the two counters that a meeting's pages poll.

    Phones follow the first. The screens also follow the second, which every step raises.
    """
    with site.db.reader.connect() as connection:
        row = connection.execute(_PULSE, {"id": id_in_token(token)}).first()
    holds = row and site.links.holds(token, room.PULSE, id_in_token(token), row.salt)
    return f"{row.beat} {row.length}" if row and holds else None


def _is_settled(report: Report, entry: ReportItem) -> bool:
    """Whether a question needs no vote. The committee's decision counts before the verdict."""
    decision = report.decisions.get(entry.question.item_id)
    return decision.verdict != "none" if decision else entry.result.is_decided


@dataclass(frozen=True)
class Attendance:
    round: int
    contrasts: list[AttendeeComparison]
    groups: list[tuple[str, int, int]]
    """Each group's name, how many of it came, and its size."""


@dataclass(frozen=True)
class MeetingView:
    """Everything that a meeting's pages can show. Each part is read only when a page asks for it."""

    site: Site
    db: Session
    meeting: Meeting
    audience: Audience = "panel"
    language: str = ""
    """The language of the study's own texts, where the reader has chosen one."""

    @cached_property
    def study(self) -> Study:
        return self.db.get_one(Study, self.meeting.study_id)

    @cached_property
    def protocol(self) -> Protocol:
        return protocol_of(self.site, self.db, self.study)

    @cached_property
    def shown(self) -> Protocol:
        """The protocol in the reader's language, for display only."""
        protocol, code = self.protocol, self.language or self.protocol.language
        return self.site.rendered(
            protocol, ("shown", code), lambda: translated(readable_in(protocol, code), code)
        )

    def as_judged(self, entry: ReportItem) -> Question:
        """Return an entry's question in the reader's language, with its bands where the rule puts them."""
        return as_judged(self.shown.questions[entry.question.id], entry.rule)

    @property
    def question(self) -> Question | None:
        return self.shown.questions[stages.QUESTION] if self.meeting.alone else None

    @property
    def kind(self) -> str:
        return (
            _("Nominal group")
            if self.meeting.nominal
            else _("Workshop")
            if self.meeting.alone
            else _("Consensus meeting")
        )

    @property
    def steps(self) -> int:
        return self.db.get_one(Trail, self.meeting.study_id).length

    @cached_property
    def position(self) -> str:
        return transactions.position(self.db, self.meeting)

    @property
    def seconds_left(self) -> int | None:
        ends = self.meeting.timer_ends
        return None if ends is None else max(round((ends - self.site.now()).total_seconds()), 0)

    @cached_property
    def board(self) -> Board:
        return board_of(self.db, self.meeting).masked(name_mask(self.site, self.db, self.study.id))

    @cached_property
    def waiting(self) -> int:
        return len(ideas.queue_of(self.db, self.meeting))

    @cached_property
    def unshared(self) -> int:
        """Count the ideas that wait, with those of people who pass."""
        return ideas.count_unshared(self.db, self.meeting)

    @property
    def needs_new_vote(self) -> bool:
        return stages.needs_new_vote(self.db, self.meeting)

    @cached_property
    def present(self) -> int:
        return meeting_rounds.headcount(self.db, self.meeting.id)

    @cached_property
    def entitled(self) -> int:
        """Count those present whom the open vote asks something."""
        return count_entitled(self.db, self.protocol, self.meeting.id, self.vote.items if self.vote else [])

    @property
    def turnout(self) -> Turnout:
        return turnout_of(self.db, self.meeting, self.protocol, self.votes)

    @cached_property
    def groups(self) -> list[str]:
        return room.groups_of(self.db, self.study)

    @cached_property
    def vote(self) -> OpenRound | None:
        return votes.open_vote_of(self.db, self.meeting)

    @cached_property
    def voters(self) -> set[int]:
        return votes.voters(self.db, self.meeting, self.vote.id) if self.vote else set()

    @property
    def named_voters(self) -> set[int]:
        """The attendees whom the facilitator may see as having voted. If anonymous, only cards count."""
        if self.vote is None or self.protocol.privacy != "anonymous":
            return self.voters
        keyed = col(Attendee.participant_id).in_(votes.card_voters(self.db, self.vote.id))
        return set(self.db.exec(select(Attendee.id).where(Attendee.meeting_id == self.meeting.id, keyed)))

    @cached_property
    def _closed(self) -> list[Round]:
        return closed_rounds(self.db, self.meeting.study_id)

    @property
    def votes(self) -> list[Round]:
        return [round for round in self._closed if round.meeting_id == self.meeting.id]

    @cached_property
    def report(self) -> Report | None:
        """The study's report, up to this meeting's latest closed vote."""
        last = self.meeting.after_round + len(self.votes)
        return report_on(self.site, self.db, self.study, last, self.audience) if last else None

    @cached_property
    def earlier_votes(self) -> list[tuple[Report, list[ReportItem]]]:
        """Give each vote's results that a later one has replaced, with the report as it then stood."""
        found = []
        for round in self.votes[:-1]:
            then = report_on(self.site, self.db, self.study, round.number, self.audience)
            standing = {id for id, entry in self.entries.items() if entry.result.round == round.number}
            voted = [entry for entry in then.entries if entry.result.round == round.number]
            if replaced := [entry for entry in voted if entry.question.id not in standing]:
                found.append((then, replaced))
        return found

    def summary_of(
        self, report: Report, medium: str, items: Collection[str] | None = None, page: int = 1
    ) -> PanelSummary:
        """Return the panel's summary of a report, or of some of its items. A screen gets one page's worth."""
        outline = outline_of(report)
        only = None if items is None else [each for each in outline.items if each.section.id in items]
        if medium != "meeting":
            return PanelSummary(report, outline, medium=medium, only=only)
        page = min(max(page, 1), len(outline.pages))
        return PanelSummary(report, outline, medium=medium, page=page, only=only and paged(only)[0])

    @property
    def summary_before_room(self) -> PanelSummary | None:
        items = {question.item_id for question, entry in self.before_room if entry}
        return self.summary_of(self.report, "meeting", items) if self.report and items else None

    @property
    def proposal_findings(self) -> list[Finding]:
        result, question = self.preview[0], self.shown.questions[self.meeting.items[0]]
        found = (finding(flag, question, result, "") for flag in result.flags)
        return [each for each in found if each and each.is_prominent]

    def document(self, medium: str) -> str:
        """Render the meeting's record as one self-contained page, laid out for ".html" or ".pdf"."""
        styles, appearance = (
            Markup(bundle("styles") + bundle("panel/styles")),
            appearance_of(self.site, self.db, self.study),
        )
        html = render(
            "meeting/document.html", scene=self, medium=medium, styles=styles, appearance=appearance
        )
        return appearance.with_pictures(xml_safe(html))

    @cached_property
    def entries(self) -> dict[str, ReportItem]:
        """Each item's latest result. During the meeting, an item whose meaning has since changed has none."""
        return {
            entry.question.id: entry
            for entry in (self.report.entries if self.report else ())
            if self.meeting.ended
            or (
                entry.question.comparable_from == self.protocol.questions[entry.question.id].comparable_from
                and not entry.is_outdated
            )
        }

    @property
    def before_room(self) -> list[tuple[Question, ReportItem | None]]:
        return [(self.protocol.questions[item], self.entries.get(item)) for item in self.meeting.items]

    @cached_property
    def undecided(self) -> list[str]:
        """The questions that are left for the room."""
        report = self.report
        settled = {id for id, entry in self.entries.items() if report and _is_settled(report, entry)}
        return [q.id for q in self.protocol.questions.values() if q.family != "text" and q.id not in settled]

    @cached_property
    def _subject(self) -> agreed_judgments.QuantityToAgree:
        return agreed_judgments.quantity_to_agree(self.site, self.db, self.study, self.meeting.items[0])

    @cached_property
    def typed_outcome(self) -> dict[str, str]:
        return agreed_judgments.typed_outcome(self.db, self.meeting, self._subject)

    @cached_property
    def preview(self) -> tuple[ItemResult, dict[str, str]]:
        return agreed_judgments.preview(self.site, self._subject, self.typed_outcome)

    @property
    def unrecorded(self) -> list[Question]:
        """List the quantities whose outcome has been typed and not recorded."""
        return [self.protocol.questions[item] for item in outcome_drafts.items_of(self.meeting)]

    @cached_property
    def agreements(self) -> Sequence[tuple[Agreement, int]]:
        return agreed_judgments.agreements_of(self.db, self.meeting)

    @cached_property
    def minutes(self) -> Sequence[Minute]:
        return stages.minutes_of(self.db, self.meeting)

    @cached_property
    def attendance(self) -> Attendance | None:
        """Compare attendees with absentees, by their earlier answers on the items still undecided."""
        last, came = self.meeting.after_round, set(self.meeting.compared)
        if not (last and came):
            return None
        report = report_on(self.site, self.db, self.study, last, "coordinator")

        def build() -> Attendance:
            seats = select(Participant.id, Participant.pseudonym, Contact.group).outerjoin(Contact)
            guests = select(Attendee.participant_id).where(
                Attendee.meeting_id == self.meeting.id, col(Attendee.guest)
            )
            panel = self.db.exec(
                seats.where(Participant.study_id == self.study.id, col(Participant.id).not_in(guests))
            ).all()
            sizes = Counter(group for *_seat, group in panel if group)
            here = Counter(group for id, _code, group in panel if id in came)
            histories = [report.history(e.result) for e in report.entries if not _is_settled(report, e)]
            contrasts = compare(histories, {pseudonym for id, pseudonym, _group in panel if id in came})
            return Attendance(last, contrasts, [(name, here[name], sizes[name]) for name in sorted(sizes)])

        return self.site.rendered(report, ("attendance", self.meeting.id), build)
