"""Which wording a result is reported under: a verdict belongs to the words that were rated."""

from collections.abc import Sequence

from sqlmodel import Session

from delphi.analysis.rounds.summary import Analysis
from delphi.protocol.editing.edits import edited
from delphi.protocol.editing.kept_translations import as_translation, memory_of, recalled
from delphi.protocol.study import Protocol
from delphi.store.models.studies import Round
from delphi.workflow.answers.judgments import protocol_in_round
from delphi.workflow.studies.studies import later_item_versions


def _meaning_since(db: Session, study_id: int) -> dict[str, int]:
    """Return, for each item whose meaning has changed, the first round of its present meaning."""
    return {
        entry["item"]: entry["round"]
        for entry in later_item_versions(db, study_id)
        if entry.get("new_meaning")
    }


def under_present_wording(db: Session, study_id: int, analysis: Analysis) -> Analysis:
    """Leave out the results from before an item's meaning changed."""
    since = _meaning_since(db, study_id)
    current = tuple(result for result in analysis.items if result.round >= since.get(result.item, 0))
    return analysis.model_copy(update={"items": current})


def protocol_as_rated(
    db: Session, protocol: Protocol, rounds: Sequence[Round], analysis: Analysis
) -> Protocol:
    """Return the protocol as of the last of these rounds, without any new meaning that is not yet rated."""
    study_id, by_number = rounds[0].study_id, {round.number: round for round in rounds}
    since, last_rated = _meaning_since(db, study_id), {result.item: result.round for result in analysis.items}
    standing = protocol_in_round(db, protocol, rounds[-1])
    outdated = {item: n for item, n in last_rated.items() if n < min(since.get(item, 0), rounds[-1].number)}
    if not outdated:
        return standing
    then = {n: protocol_in_round(db, protocol, by_number[n]) for n in set(outdated.values())}
    items = [
        then[outdated[item.id]].items_by_id[item.id] if item.id in outdated else item
        for item in standing.items
    ]
    settings = standing.model_dump(exclude={"items", "translations"})
    found = Protocol.model_validate(settings | {"items": items})
    translations = {}
    for code in standing.translations:
        texts = memory_of(standing, code)
        for number, earlier in then.items():
            old = memory_of(earlier, code).items()
            texts |= {
                path: each
                for path, each in old
                if path[0] == "items" and outdated.get(str(path[1])) == number
            }
        translations[code] = as_translation(found, recalled(texts, found))
    return edited(found, translations=translations) if translations else found
