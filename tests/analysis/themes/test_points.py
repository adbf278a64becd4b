"""Splitting a text into points."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from delphi.analysis.base.masking import NameMask
from delphi.analysis.themes.coding import Split
from delphi.analysis.themes.points import CodableText, MaskedText, moved_cuts, points_of
from delphi.errors import Refused

MASK = NameMask(["Zqann Zqking"])
WORDS = st.lists(
    st.sampled_from(["cost", "is", "high.", "痛み", "Zqann Zqking", "a@b.org", "sí,"]), min_size=1
)


def shown(text, cuts=None, **more):
    points = points_of(CodableText("", 1, "", text, **more), None if cuts is None else Split(1, cuts))
    return list(map(MaskedText(text, MASK).words, points))


def test_each_line_of_a_written_answer_is_a_point_and_a_reason_is_one():
    text = "1. Pain\n\n- Sleep at night\n...\n• 2.5 km"
    assert shown(text, is_answer=True) == ["Pain", "Sleep at night ...", "2.5 km"]
    assert len(shown(text)) == 1


@given(st.lists(WORDS.map(", ".join), min_size=1, max_size=4))
def test_a_split_typed_with_names_masked_gives_those_points_also_after_a_name_is_erased(points):
    text, typed = ";  \n ".join(points), [MASK(point) for point in points]
    typed = [f"{line};" for line in typed[:-1]] + typed[-1:]
    cuts = MaskedText(text, MASK).cuts(typed)
    assert shown(text, cuts) == typed
    assert shown(MASK(text), moved_cuts(cuts, text, MASK(text))) == typed


def test_a_cut_inside_a_name_shows_neither_half():
    assert shown("Ask Zqann Zqking now", [10]) == ["Ask [name]", "now"]


def test_a_split_cannot_change_the_words():
    with pytest.raises(Refused, match="cannot be changed"):
        MaskedText("It is dear. It is slow.", MASK).cuts(["It is cheap.", "It is slow."])


def test_the_proposed_split_is_at_sentences_and_not_at_abbreviations_or_decimals():
    text = CodableText("", 1, "", "It costs 2.5 times more, e.g. in Dr. Li’s unit. Why? Too slow; too dear")
    points = points_of(text, None)
    assert MaskedText(text.text, MASK).lines(points, points[0]) == [
        "It costs 2.5 times more, e.g. in Dr. Li’s unit.",
        "Why?",
        "Too slow;",
        "too dear",
    ]
