"""How a study's items changed, in imported rounds and in live ones."""

from collections.abc import Iterator
from dataclasses import dataclass

from delphi.protocol.actions import Action
from delphi.reports.record.study_history import ORIGINS, StudyHistory, written_day

ADDED, DROPPED = "Added", "Dropped"
_WORDS: dict[str, str] = {
    Action.ITEM_ADDED: ADDED,
    Action.ITEM_DROPPED: DROPPED,
    Action.ITEM_REVISED: "Reworded",
    Action.ITEM_REOPENED: "Asked again",
    Action.ITEM_CLARIFIED: "Clarified",
    Action.DOSSIER_ISSUED: "New evidence",
}


@dataclass(frozen=True)
class ItemChange:
    item: str
    what: str
    round: int | None
    """The first round to which the change applies. A clarification has none."""
    day: str = ""
    """The day of the change, which is not known for an imported round."""
    detail: str = ""


def _between_imports(account: StudyHistory) -> Iterator[ItemChange]:
    seen = set[str]()
    for number in range(2, account.protocol.imported + 1):
        seen.update(account.protocol.by_item(account.asked(number - 1)))
        asked = account.protocol.by_item(account.asked(number))
        yield from (ItemChange(item, ADDED, number) for item in asked if item not in seen)


def _recorded(account: StudyHistory) -> Iterator[ItemChange]:
    for step in account.did(*_WORDS):
        facts, imported = step.details, account.is_imported(step)
        # A nominal group makes its items from its ideas, so it has no earlier list to add them to.
        if step.action == Action.ITEM_ADDED and (
            imported or ("origin" not in facts and account.did(Action.IDEAS_CHANGED))
        ):
            continue
        said = [facts.get("reason", "")]
        if origin := ORIGINS.get(facts.get("origin", "")):
            said = [f"{origin[2].upper()}{origin[3:]}."]
        if step.action == Action.ITEM_REVISED:
            then, now = (account.wordings[facts["item"], facts["version"] - back] for back in (1, 0))
            said = [
                f"It had read “{then}”"
                if then != now
                else "Only its help, its settings or a translation changed."
            ]
            if facts["new_meaning"]:
                said.insert(0, "Its meaning changed, so earlier answers are not compared with later ones.")
        day = "" if imported else written_day(account.day(step))
        yield ItemChange(facts["item"], _WORDS[step.action], facts.get("round"), day, " ".join(said))


def item_changes(account: StudyHistory) -> list[ItemChange]:
    return [*_between_imports(account), *_recorded(account)]
