"""Runs a study file of tests/designs with a simulated panel, and keeps what was answered."""

import statistics
from collections import defaultdict
from fractions import Fraction
from pathlib import Path
from random import Random

from delphi.demo.simulation import seat_for_link
from delphi.files.study import read_study
from delphi.workflow.answers.entries import Note, Part, Submission
from delphi.workflow.answers.judgments import closed_rounds
from delphi.workflow.answers.profiles import draw_order, save_profile
from delphi.workflow.answers.results.summaries import frozen_analysis, summary_links
from delphi.workflow.answers.saving import finish, save_answers
from delphi.workflow.record.recomputing import recompute
from delphi.workflow.studies.seats import give_consent
from delphi.workflow.studies.studies import create_study, find_study
from delphi.workflow.themes.editing import code_point
from tests.support.coding import Coding
from tests.support.data.panel_summary import METHOD_NAMES
from tests.support.installation import address
from tests.support.record import made_file, visible_text

FOLDER = Path(__file__).parents[1] / "designs"


def leaning(id, low, high):
    """Return where the panel stands on a question, in every round. It is most often near the top."""
    return low + (high - low) * Random(id).betavariate(1.1, 0.6)


def rating(question, person, round, rng):
    """Rate near the panel's leaning, and nearer in later rounds. A few are unable to, and a few skip it."""
    if (draw := rng.random()) < 0.04:
        return "unable" if draw < 0.03 else None
    low, high = question.scale.min, question.scale.max
    view = rng.gauss(leaning(question.id, low, high), (high - low) / (4 + round))
    return min(max(int(view + 0.5), low), high)


def _fields(question, answer):
    """Return the form fields in which an expert enters an answer."""
    if isinstance(answer, dict) and question.kind != "ranking":
        return {name: str(value) for name, value in answer.items()}
    match question.kind:
        case "rating":
            return {"rating": str(answer)}
        case "estimate" | "event":
            return {"off_scale": "yes"} if answer == question.off_scale else {"value": str(answer)}
        case "choice" | "yes-no":
            return question.fill({"chosen": [answer]})
        case "multiple-choice":
            return question.fill({"chosen": answer})
        case "ranking":
            return question.fill({"rank": answer})
    return {"answer": answer}


class Design:
    """A launched study. People are numbered from 0, and `groups` has each one's group."""

    def __init__(self, installation, name, groups, *, is_launched=False):
        self.installation, self.site, self.groups, self.rng = (
            installation,
            installation.site,
            groups,
            Random(name),
        )
        if is_launched:
            with self.site.db.read() as db:
                self.study = installation.study = find_study(db, name)
        else:
            folder = self.site.settings.data_dir
            rows = (f"{address(person)},,{group}\n" for person, group in enumerate(groups))
            (folder / "panel.csv").write_text("email,name,group\n" + "".join(rows))
            (folder / "study.toml").write_bytes((FOLDER / f"{name}.toml").read_bytes())
            self.protocol, panel = read_study(folder / "study.toml")
            self.study = installation.study = create_study(
                self.site, self.protocol, panel, now=installation.now
            )
        self.given = defaultdict(dict)
        """By round and question, each person's answer."""
        self.asked = defaultdict(dict)
        """By round and person, the questions that their link led to."""
        self.pages = {}
        """By round, the words of the first page of items, as the first person to answer saw it."""

    def play(self, round, answer=rating, *, absent=(), about=None, reasons=None):
        """Open a round, let all but the absent answer, and close it. `reasons` is by person and question."""
        self.installation.open(round)
        self.answer(round, answer, absent=absent, about=about, reasons=reasons)
        self.installation.close(round)
        return self

    def answer(self, round, answer, *, absent=(), about=None, reasons=None):
        now = self.installation.now
        for person in range(len(self.groups)):
            seat = seat_for_link(self.site, self.installation.link(person), now)
            self.asked[round][person] = seat.round.items if seat.round else []
            if person in absent or not self.asked[round][person]:
                continue
            if not seat.consented:
                draw_order(self.site, seat, now=now)
                give_consent(self.site, seat, now=now)
                assert not (about and save_profile(self.site, seat, about(person), now=now))
            if round not in self.pages:
                self.pages[round] = visible_text(self.installation.expert(person).page.html)
            entered = {}
            for question in (seat.protocol.questions[id] for id in seat.round.items):
                if (value := answer(question, person, round, self.rng)) is not None:
                    self.given[round].setdefault(question.id, {})[person] = value
                    reason = (reasons or {}).get((person, question.id))
                    note = Part(Note(reason), None) if reason else None
                    entered[question.id] = Submission(Part(_fields(question, value), None), note)
            saved = save_answers(self.site, seat, seat.round, entered, now=now)
            assert all(state.saved.answer for state in saved.values())
            finish(self.site, seat, seat.round, now=now)

    def code_in_own_words(self):
        """Give each point of the written answers the theme of its own words. Return the themes' ids."""
        self.installation.coordinator()
        coding = Coding(self.installation)
        space = coding.space
        for point in space.points:
            code_point(coding.coder, space.id_of(point), names=[space.words(point)], replace=True)
        return list(coding.space.labels)

    def numbers(self, round, question, group=None):
        """Return the ratings or estimates that were given, by everyone or by one group."""
        given = self.given[round][question].items()
        return [v for person, v in given if not isinstance(v, str) and group in (None, self.groups[person])]

    def analysis(self, round):
        with self.site.db.read() as db:
            return frozen_analysis(db, [closed_rounds(db, self.study.id)[round - 1]])

    def results(self, round):
        return {result.question_id: result for result in self.analysis(round).items}

    def outcomes(self, round):
        return {
            id: result.conclusion.label for id, result in self.results(round).items() if result.conclusion
        }

    def summary(self, round):
        """Return the words of the team's summary, after checking that the panel's own names no method."""
        with self.site.db.read() as db:
            link = summary_links(self.site, db, self.study.id)[round]
        shown = self.installation.visitor().open(link)
        assert shown.status == 200 and not METHOD_NAMES.search(visible_text(shown.html))
        shown = self.installation.coordinator().open(f"/studies/{self.study.slug}/rounds/{round}/")
        assert shown.status == 200
        return visible_text(shown.html)

    @property
    def has_ended(self):
        with self.site.db.read() as db:
            return bool(find_study(db, self.study.slug).ended)

    def recomputes(self):
        found = recompute(made_file(self.installation, "bundle.zip"))
        assert [each.differences for each in found.rounds] == [[] for _ in self.given]
        return found.matches


def share(values, low, high):
    """Return the exact percentage of the values from `low` to `high`."""
    return Fraction(100 * sum(low <= value <= high for value in values), len(values))


def iqr(values):
    low, _, high = statistics.quantiles(values, n=4, method="inclusive")
    return high - low
