"""Giving an imported study a panel that can be reached, and live rounds."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlmodel import Session, col, delete, select

from delphi.analysis.rounds.progression import next_round
from delphi.errors import Refused, located
from delphi.files.lists.grid import ListLayout
from delphi.files.lists.panel import PanelReview, review_panel
from delphi.formatting import format_time, listed
from delphi.protocol.actions import Action
from delphi.protocol.editing import edits
from delphi.protocol.panel import Invitee
from delphi.protocol.rules.rule import FEWEST_ANSWERS
from delphi.protocol.study import Protocol
from delphi.store.models.imports import ImportedSeat
from delphi.store.models.studies import Contact, Participant, Round, RoundState, Study
from delphi.workflow.answers.judgments import closed_rounds
from delphi.workflow.answers.results.summaries import frozen_analysis
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.importing.storing import seal_of
from delphi.workflow.panel.admissions import admit, match_group_spelling, stored_groups
from delphi.workflow.rounds.lifecycle import open_when_ready
from delphi.workflow.rounds.meeting_rounds import renumber, running_meeting
from delphi.workflow.studies.masking import is_code, seal_names
from delphi.workflow.studies.studies import amend_settings, protocol_of, rounds_of


@dataclass
class PanelMatch:
    known: dict[int, tuple[str, Invitee]] = field(default_factory=dict)
    """For each matched seat, what the imported files called the expert, and who they are."""
    newcomers: list[Invitee] = field(default_factory=list)
    unreached: dict[int, str] = field(default_factory=dict)
    """The imported experts for whom there is no address, by seat."""
    problems: list[tuple[int, str]] = field(default_factory=list)


def require_no_live_rounds(protocol: Protocol) -> None:
    if protocol.rounds:
        raise Refused("This study already has its live rounds.")


def undecided_items(db: Session, study: Study, protocol: Protocol) -> Sequence[str]:
    """Return the items that the last round asked and left undecided."""
    rounds = closed_rounds(db, study.id)
    still = next_round(protocol.model_copy(update={"carry": "undecided"}), frozen_analysis(db, rounds)).items
    return [item for item in still if item in rounds[-1].items]


def read_list(text: str, said: ListLayout | None = None) -> PanelReview:
    return review_panel(text, said, with_ids=True)


def match_panel(site: Site, db: Session, study: Study, review: PanelReview) -> PanelMatch:
    """Match the list's rows to imported experts, by id or, failing that, by address or name."""
    theirs = select(Contact, ImportedSeat.seal).select_from(Participant).join(Contact).outerjoin(ImportedSeat)
    theirs = theirs.where(Participant.study_id == study.id, ~col(Participant.left))
    seated = db.exec(theirs.order_by(col(Contact.name), col(Contact.email))).all()
    by_seal = {seal: contact for contact, seal in seated}
    by_address = {contact.email.lower(): contact for contact, _ in seated if contact.email}
    # An address in the files became a code such as E1, which the coordinator has never seen.
    called = {
        c.participant_id: c.name if seal == seal_of(site, study.id, c.name) else "" for c, seal in seated
    }
    groups = {contact.group for contact, _ in seated}
    found, rows = PanelMatch(problems=[*review.problems]), dict[int, int]()
    for person in review.invitees:
        row, id = review.sources[person.email]
        seals = (seal_of(site, study.id, name) for name in (id, person.email, person.name) if name)
        contact = next(filter(None, map(by_seal.get, seals)), None) or by_address.get(person.email.lower())
        if contact is None:
            found.newcomers.append(
                Invitee(person.email, person.name, match_group_spelling(person.group, groups))
            )
        elif (seat := contact.participant_id) in rows:
            found.problems.append((row, f"this is the same imported expert as in row {rows[seat]}."))
        else:
            rows[seat], found.known[seat] = row, (called[seat], person)
    taken = {person.email.lower() for person in review.invitees}
    for contact, _ in seated:
        if (seat := contact.participant_id) in found.known:
            continue
        if contact.email and contact.email.lower() not in taken:
            found.known[seat] = called[seat], Invitee(contact.email, "", contact.group)
        else:
            found.unreached[seat] = called[seat]
    found.problems.sort()
    return found


def planned_protocol(
    site: Site,
    db: Session,
    study: Study,
    settings: Mapping[str, Any],
    items: Collection[str],
    people: PanelMatch,
    *,
    now: datetime,
) -> Protocol:
    """Return the protocol with its live rounds. This refuses whatever launching them would."""
    require_no_live_rounds(protocol := protocol_of(site, db, study))
    if running_meeting(db, study.id):
        raise Refused("A meeting is under way. End it first.")
    if not settings.get("rounds"):
        raise Refused("Give the days of the next round.")
    if settings.get("privacy") == "":
        raise Refused("Choose whether the live rounds are anonymous or confidential.")
    protocol = edits.edited(protocol, **settings)
    if (closes := protocol.windows[0].closes) <= now:
        raise Refused(f"The round would close on {format_time(closes, protocol.timezone)}, which has passed.")
    if not protocol.questions.keys() & {*items}:
        raise Refused("Tick at least one item.")
    if people.problems:
        raise Refused(" ".join(f"Panel list, row {row}: {cause}" for row, cause in people.problems[:10]))
    if len(people.known) + len(people.newcomers) < FEWEST_ANSWERS:
        raise Refused("A round needs at least three people with an address. Add them to the panel list.")
    with located(f"New to the panel: {listed([person.email for person in people.newcomers][:5])}"):
        stored_groups(db, study, [person.group for person in people.newcomers])
    return protocol


def _seat_again(site: Site, db: Session, study: Study, people: PanelMatch) -> None:
    seated = db.exec(select(Participant, Contact).join(Contact).where(Participant.study_id == study.id)).all()
    seal_names(site, db, study.id, [contact.name for seat, contact in seated if seat.id in people.known])
    for seat, contact in seated:
        if seat.id in people.known:
            _, person = people.known[seat.id]
            if person.email != contact.email:
                seat.link_salt = secrets.token_hex(8)
            contact.email = person.email
            contact.name = person.name or ("" if is_code(contact.name) else contact.name)
        elif seat.id in people.unreached:  # They are not invited, so they are neither counted nor awaited.
            seat.left, contact.email = True, None
    seats = select(Participant.id).where(Participant.study_id == study.id)
    db.exec(delete(ImportedSeat).where(col(ImportedSeat.participant_id).in_(seats)))


def launch_live_rounds(
    site: Site,
    study: Study,
    settings: Mapping[str, Any],
    items: Collection[str],
    panel: PanelReview,
    *,
    by: str,
    now: datetime,
) -> None:
    """Launch live rounds. `settings` are the protocol's, with its `rounds`. The panel list may be empty."""
    with site.db.write() as db:
        trail, study = audit.lock_trail(db, study.id), db.get_one(Study, study.id)
        people = match_panel(site, db, study, panel)
        protocol = planned_protocol(site, db, study, settings, items, people, now=now)
        before, asked = rounds_of(db, study.id), [id for id in protocol.questions if id in items]
        closed = [round for round in before if round.state == RoundState.CLOSED]
        live = [
            Round(study_id=study.id, number=number, opens=max(w.opens, now), closes=w.closes, items=asked)
            for number, w in enumerate(protocol.windows, len(before) + 1)
        ]
        db.add_all(live)
        renumber(db, [*closed, *live, *(round for round in before if round.state != RoundState.CLOSED)])
        study.ended = None
        _seat_again(site, db, study, people)
        facts = amend_settings(study, protocol.model_dump(mode="json", include={*settings}))
        trail.record(
            Action.STUDY_CONTINUED, now=now, by=by, round=live[0].number, people=len(people.known), **facts
        )
        if people.newcomers:
            admit(site, db, study, people.newcomers, by=by, now=now)
    open_when_ready(site, live[0], now=now)
