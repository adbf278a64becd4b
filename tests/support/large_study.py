"""A simulated study of any size in its third round, and the addresses of all its pages."""

from random import Random

from delphi.workflow.answers.entries import Note, Part, Submission
from delphi.workflow.answers.results.summaries import summary_links
from delphi.workflow.answers.saving import finish, save_answers
from delphi.workflow.studies.seats import find_seat, give_consent
from tests.support.installation import ROUNDS

_COORDINATORS = (
    *("", "items", "items/1", "panel", "panel/1", "panel/add", "panel/1/paper/3", "team", "trail"),
    *("inbox", "inbox/suggestions", "inbox/posts", "inbox/about", "results/", "results/figures"),
    *("rounds/2/", "rounds/2/for-panel/", "rounds/2/flags", "rounds/2/items/1", "rounds/2/items/1/reasons"),
)
_EXPERTS = ("", "/3/1", "/3/review", "/about", "/leave", "/ask/q0", "/answers.csv")


def create_large_study(installation, experts, items):
    """Create the study, and return a signed-in coordinator and each page's address by its name."""
    installation.create(
        groups=[f"Group {k % 3}" for k in range(experts)],
        items=[
            {"id": f"q{k}", "kind": "rating", "text": f"Outcome {k}", "domain": f"Domain {k % 4}"}
            for k in range(items)
        ],
        rounds=[*ROUNDS, {"opens": "2027-04-05", "closes": "2027-04-20"}],
        about=[{"id": "years", "text": "For how many years?", "options": ["Few", "Many"]}],
        suggestions=True,
        discussion=True,
    )
    site, rng, tokens = (
        installation.site,
        Random(1),
        [installation.link(k).rpartition("/")[2] for k in range(experts)],
    )
    for number in (1, 2, 3):
        installation.open(number)
        for token in tokens:
            with site.db.read() as db:
                seat = find_seat(site, db, token, now=installation.now)
            give_consent(site, seat, now=installation.now)
            answers = {
                item: Submission(
                    Part({"rating": str(min(max(round(rng.gauss(2 + k % 7, 1.5)), 1), 9))}, None),
                    Part(Note(f"A simulated reason, {rng.random()}" if rng.random() < 0.1 else ""), None),
                )
                for k, item in enumerate(seat.round.items)
            }
            save_answers(site, seat, seat.round, answers, now=installation.now)
            finish(site, seat, seat.round, now=installation.now)
        if number < 3:
            installation.close(number)
    with site.db.read() as db:
        summary = summary_links(site, db, installation.study.id)[2]
    pages = {"home": "/"} | {f"study/{path}": f"/studies/knee/{path}" for path in _COORDINATORS}
    pages |= {f"expert{path}": installation.link(0) + path for path in _EXPERTS}
    return installation.coordinator(), pages | {"summary/": summary, "summary/items/1": f"{summary}items/1"}
