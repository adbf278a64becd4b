"""A study whose first round has comments, and coders who work on it."""

from sqlmodel import select

from delphi.store.models.studies import Coordinator, Study
from delphi.workflow.themes import editing
from delphi.workflow.themes.workspace import Workspace

COMMENTS = [
    (9, "Pain at night keeps people awake"),
    (8, "Patients lose sleep at night. It also costs too much to measure."),
    (9, "Nobody sleeps well with a painful knee"),
    (8, "I agree with Zqafirst Zqalast on sleep. The wording is vague."),
    (2, "It is too expensive to measure"),
    (1, "Rest pain is rare after the first month"),
    (7, "My own surgeon ignored it completely in Zqprivate"),
]
PRIVATE = 6
IDEAS = "- Return to work\n- Climbing stairs"


def commented(installation, groups=("",) * 7, **protocol):
    """Close a first round in which each person rated `pain` with a reason, and listed ideas."""
    installation.create(groups, **protocol).open(1)
    for person in range(len(groups)):
        rating, reason = COMMENTS[person % len(COMMENTS)]
        values = {"pain.rating": str(rating), "pain.reason": reason}
        values |= {"pain.private": "yes"} if person == PRIVATE else {}
        installation.answer(person, values | {"other.answer": IDEAS if person == 0 else f"Idea {person}"})
    return installation.close(1)


class Coding:
    """One coordinator's use of the workflow. A point is named by some of its words."""

    def __init__(self, installation, name="lead"):
        self.installation, self.site = installation, installation.site
        with self.site.db.read() as db:
            self.account = db.exec(select(Coordinator).filter_by(email=f"{name}@example.org")).one()

    @property
    def coder(self):
        return editing.Coder(self.site, self.installation.study, self.account, self.installation.now)

    @property
    def space(self):
        with self.site.db.read() as db:
            return Workspace.of(self.site, db, db.get_one(Study, self.installation.study.id))

    def id(self, words):
        space = self.space
        (point,) = [each for each in space.points if words in space.words(each)]
        return space.id_of(point)

    def theme(self, name):
        return {label: theme for theme, label in self.space.labels.items()}[name]

    def code(self, words, *names):
        editing.code_point(coder := self.coder, self.id(words), names=names, replace=True)
        return coder.key

    def split(self, *lines):
        editing.split_text(coder := self.coder, self.id(lines[0][:20]), lines)
        return coder.key

    def counts(self, round=1, item=""):
        space = self.space
        return {space.labels[each.theme]: each.people for each in space.counts(round, item)}

    def code_pain(self):
        self.split("Patients lose sleep at night.", "It also costs too much to measure.")
        self.split("I agree with [name] on sleep.", "The wording is vague.")
        for words in ("keeps people awake", "lose sleep", "sleeps well", "on sleep"):
            self.code(words, "Sleep")
        for words in ("costs too much", "too expensive"):
            self.code(words, "Cost")
        self.code("is vague", "Wording")
        self.code("is rare", "Rarity")
        self.code("ignored it", "Sleep", "Neglect")
        return self

    def release(self, round=1):
        editing.release_digest(self.coder, round)
        return self
