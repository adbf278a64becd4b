"""Every page at the largest sizes that are allowed, as CPU time and size.

    python -m benchmarks.pages [cells | people]...

The addresses come from the app's table of routes, so a new page is timed too. Pages that miss the goal
are listed, and the others are counted. The API's long replies are read in parts.
"""

import re
import sys
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from random import Random
from resource import RUSAGE_SELF, getrusage
from tempfile import TemporaryDirectory

from sqlmodel import select

from benchmarks.study import admit
from benchmarks.timing import cpu
from delphi.reports.templating import compile_pages
from delphi.store.models.drafts import Draft
from delphi.store.models.studies import Coordinator, Participant, Study
from delphi.tuning import tune
from delphi.workflow.accounts.tokens import issue_token
from delphi.workflow.answers.entries import Note, Part, Submission
from delphi.workflow.answers.results.summaries import summary_links
from delphi.workflow.answers.saving import save_answers
from delphi.workflow.meetings import room, stages, votes
from delphi.workflow.meetings.transactions import meeting_transaction
from delphi.workflow.ops.engine import tick
from delphi.workflow.privacy.masked_words import correct_mask
from delphi.workflow.studies.seats import expert_link
from delphi.workflow.studies.studies import protocol_of
from tests.support.installation import ROUNDS, Installation, address
from tests.support.routes import routes
from tests.support.team import colleague, sign_in

MOST_MILLISECONDS, MOST_KILOBYTES = 200, 500
_FILES = re.compile(
    r".*(\.(csv|xlsx|svg|png|pdf|html|<extension>)|/study-file|/files/<\w+>|/evidence/<digest>|/themes/codes)"
)
_EXAMPLES = {
    "<slug>": "knee",
    "<draft>": 1,
    "<number>": 2,
    "<page>": 1,
    "<item>": "q0",
    "<id>": 1,
    "items/<id>": "q0",
    "items/<item>": 1,
    "<code>": "es",
    "summary/<round>": 1,
    "items/<number>": 1,
    "plan/<number>": 1,
}
_QUERIES = {
    "/api/v1/studies/<slug>": "?limit=500",
    "/api/v1/studies/<slug>/draft": "?limit=500",
    "/api/v1/studies/<slug>/judgments": "?limit=2000",
    "/api/v1/studies/<slug>/rounds/<number>/summary": "?limit=100",
}
_THIRD_ROUND = {"opens": "2027-05-01", "closes": "2027-05-15"}
_ON_A_STUDY = r"/s/|/e/<token>(/summary|$)|.*/<slug>"
_ON_RESULTS = r"/s/|.*/<slug>/(rounds/<number>/|results/|review/|masking|record|themes|next/|)$"
_VIEWS = (room.PROJECTOR, room.DOOR, room.PULSE)
rng = Random(1)


@dataclass(frozen=True)
class Size:
    people: int
    answering: int
    items: int
    criteria: int


SIZES = {"cells": Size(5, 5, 5_000, 4), "people": Size(20_000, 2_000, 5, 2)}


def _links(installation, count):
    with installation.site.db.read() as db:
        seats = db.exec(select(Participant).limit(count))
        return [expert_link(installation.site, seat.id, seat.link_salt) for seat in seats]


def _go(installation, time):
    """Move the clock, and return the engine's CPU seconds. Mail is marked as sent, to save time."""
    installation.now = time
    seconds = cpu(tick, installation.site, time)
    installation.sql("UPDATE mail SET state = 'sent', sent = due")
    return seconds


def _answer(installation, size, number):
    _go(installation, installation.round(number).opens)
    for seat in admit(installation.site, _links(installation, size.answering), installation.now):
        answers = {
            question: Submission(
                Part({"rating": str(min(max(round(rng.gauss(2 + k % 7, 1.5)), 1), 9))}, None),
                Part(Note(f"A simulated reason, {rng.random()}"), None)
                if k % size.criteria == 0 and rng.random() < 0.1
                else None,
            )
            for k, question in enumerate(seat.round.items)
        }
        save_answers(installation.site, seat, seat.round, answers, now=installation.now)


def run_to_round_two(installation, size):
    """Make a study whose second round is open and answered, and a draft of the same design."""
    installation.coordinator()
    groups = [f"Group {k % 3}" for k in range(size.people)]
    installation.create(
        groups,
        rounds=[*ROUNDS, _THIRD_ROUND],
        criteria=[{"id": f"c{k}", "kind": "rating", "text": f"Criterion {k}"} for k in range(size.criteria)],
        items=[
            {"id": f"q{k}", "text": f"Simulated outcome {k}", "domain": f"Domain {k % 20}"}
            for k in range(size.items)
        ],
        about=[{"id": "years", "text": "For how many years?", "options": ["Few", "Many"]}],
        translations={"es": {"title": "Rodilla"}},
        suggestions=True,
        discussion=True,
    )
    colleague(installation, "observer", "observer")
    with installation.site.db.write() as db:
        panel = [[address(k), f"Panellist {k}", group] for k, group in enumerate(groups)]
        protocol = protocol_of(installation.site, db, installation.study).model_dump(
            mode="json", serialize_as_any=True
        )
        db.add(Draft(coordinator_id=1, protocol=protocol, panel=panel, changed=installation.now))
    _answer(installation, size, 1)
    print(f"Closing round 1: {_go(installation, installation.round(1).closes):.1f} s", flush=True)
    _answer(installation, size, 2)


def _addresses(installation, pattern, examples):
    """Return the address of each matching page. The routes that lack an example are left out."""
    examples = _EXAMPLES | examples
    for route in routes(installation.app, method="GET"):
        if re.match(pattern, route.pattern) and not _FILES.fullmatch(route.pattern):
            arguments = re.findall(r"([\w-]*[/.])(<\w+>)", route.pattern)
            if all(name in examples or before + name in examples for before, name in arguments):
                yield route.pattern, route.path(examples) + _QUERIES.get(route.pattern, "")


def _crawl(installation, when, pattern, examples):
    site, client = installation.site, installation.coordinator().client
    with site.db.read() as db:
        owner = db.exec(select(Coordinator)).first()
        summary = list(summary_links(site, db, installation.study.id).values())[-1]
    token = issue_token(site, owner, name=when, read_only=True, now=installation.now)
    examples |= {"e/<token>": _links(installation, 1)[0].split("/")[-1], "s/<token>": summary.split("/")[-2]}
    observer = sign_in(installation, "observer@example.org").client
    for name, path in _addresses(installation, pattern, examples):
        yield f"{name}, {when}", *visit(client, path, {"Authorization": f"Bearer {token}"})
        if name.startswith("/studies/"):
            yield f"{name}, {when}, as an observer", *visit(observer, path, {})


def visit(client, path, headers):
    """Return a page's status, its milliseconds on a first and a later visit, and its kilobytes."""
    replies = []
    first, later = (1000 * cpu(lambda: replies.append(client.get(path, headers=headers))) for _ in range(2))
    assert replies[0].status_code < 500, path
    return replies[0].status_code, first, later, len(replies[0].data) / 1000


def crawl(installation):
    """Visit the pages while round 2 is open, after it has closed, and during a meeting's vote."""
    site = installation.site
    yield from _crawl(installation, "round 2 open", "/", {"rounds/<number>": 1})
    print(f"Closing round 2: {_go(installation, installation.round(2).closes):.1f} s", flush=True)
    yield from _crawl(installation, "round 2 closed", _ON_A_STUDY, {"summary/<round>": 2})
    correct_mask(site, installation.study, "simulated", True, by="benchmark", now=installation.now)
    yield from _crawl(installation, "after an edit", _ON_RESULTS, {"summary/<round>": 2})

    installation.now += timedelta(hours=1)
    with site.db.read() as db:
        study = db.exec(select(Study)).first()
    meeting = stages.start_in_study(site, study, by="benchmark", now=installation.now)
    with meeting_transaction(site, meeting, by="benchmark", now=installation.now) as sat:
        attendee = room.seat_member(sat, 1)
    examples = {f"{view}/<token>": room.path_of(site, meeting, view).split("/")[-1] for view in _VIEWS}
    examples["meetings/<id>"] = meeting.id
    examples["seat/<token>"] = room.phone_token(site, attendee)
    yield from _crawl(installation, "in a meeting", r"/m/|.*/meeting", examples)
    with meeting_transaction(site, meeting, by="benchmark", now=installation.now) as sat:
        votes.open_vote(site, sat, installation.round(2).items[:1])
    yield from _crawl(installation, "in a vote", r"/m/|.*/meeting", examples)


def report(visits):
    shown = [each for each in visits if each[1] == 200]
    print("\n| Page | First visit, ms | Later, ms | kB |\n|---|---|---|---|")
    for name, _, first, later, size in sorted(shown, key=lambda each: -each[3]):
        if max(first, later) > MOST_MILLISECONDS or size > MOST_KILOBYTES:
            print(f"| {name} | {first:,.0f} | {later:,.0f} | {size:,.0f} |")
    at_first, later = (
        sum(each[k] <= MOST_MILLISECONDS and each[4] <= MOST_KILOBYTES for each in shown) for k in (2, 3)
    )
    print(f"\nOf {len(shown)} pages, {at_first} meet the goal on a first visit and {later} on a later one.")
    print(f"Peak memory: {getrusage(RUSAGE_SELF).ru_maxrss // 1024:,} MB. These pages had nothing to show:")
    seen = {name.partition(",")[0] for name, *_ in shown}
    print(" ".join(sorted({name.partition(",")[0] for name, *_ in visits} - seen)))


def main(*names):
    compile_pages()
    tune()
    for name in names or SIZES:
        print(f"\n20,000 {name}\n")
        with TemporaryDirectory() as folder:
            installation = Installation(Path(folder))
            run_to_round_two(installation, SIZES[name])
            report(list(crawl(installation)))
            installation.site.db.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
