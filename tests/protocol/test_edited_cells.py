"""An edit keeps the cells that it leaves alone, and the result is what a fresh reading gives."""

from hypothesis import given, settings
from hypothesis import strategies as st

from delphi.markdown import source_of
from delphi.protocol.editing import edits
from delphi.protocol.study import Protocol
from tests.support.installation import ROUNDS

STUDY = Protocol(
    slug="knee",
    title="Knee",
    rounds=ROUNDS,
    criteria=[{"id": id, "kind": "rating", "text": f"How {id}?"} for id in ("important", "feasible")],
    items=[{"id": id, "text": id.title()} for id in ("pain", "sleep")]
    + [{"id": "more", "kind": "text", "text": "What else?"}],
    translations={"es": {"items": {"pain": {"text": "Dolor"}}}},
)


def reworded(protocol, **changes):
    item = protocol.items_by_id["sleep"]
    return edits.with_item_at(protocol, type(item).model_validate(item.model_dump() | changes), 1)


def with_criterion(protocol, **changes):
    first, *others = (each.model_dump() for each in protocol.criteria)
    return edits.edited(protocol, criteria=[first | changes, *others])


EDITS = [
    lambda protocol: reworded(protocol, text="**Sleep**"),
    lambda protocol: reworded(protocol, criteria=["feasible"], domain="Life"),
    lambda protocol: with_criterion(protocol, text="How *important*?", help="To **you**"),
    lambda protocol: with_criterion(protocol, label="Importance", scale="1-5"),
    lambda protocol: edits.with_items(protocol, protocol.items[::-1]),
    lambda protocol: edits.edited(protocol, title="Hip"),
]


def cells(protocol):
    return [
        (each.model_dump(), each.cell and source_of(each.cell.item_text))
        for each in protocol.questions.values()
    ]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(EDITS), max_size=4))
def test_any_run_of_edits_gives_the_cells_of_a_fresh_reading(steps):
    protocol = STUDY
    for step in steps:
        protocol = step(protocol)
    assert cells(protocol) == cells(Protocol.model_validate(protocol.model_dump(mode="json")))
    assert protocol.translations["es"].items["pain"].text == "Dolor"


def test_only_the_edited_items_cells_are_made_again():
    after = reworded(STUDY, text="Sleep at night")
    kept = {id for id, each in after.questions.items() if each is STUDY.questions[id]}
    assert kept == {"pain.important", "pain.feasible", "more"}
