from hypothesis import given
from hypothesis import strategies as st

from delphi.reports.tracked_changes import runs, tracked

wordings = st.lists(st.sampled_from(["pain", "at", "rest", " ", " ", "\n", ",", "<b>", "2.5", "疼痛"])).map(
    "".join
)


@given(wordings | st.text(), wordings | st.text())
def test_the_runs_spell_both_wordings(before, after):
    found = runs(before, after)
    assert "".join(run.text for run in found if run.change != "added") == before
    assert "".join(run.text for run in found if run.change != "removed") == after


def test_neighbouring_changed_words_are_one_change_and_a_number_is_one_word():
    assert runs("Give 2.5 mg to all adults", "Give 2.75 mg to frail people") == [
        ("kept", "Give "),
        ("removed", "2.5"),
        ("added", "2.75"),
        ("kept", " mg to "),
        ("removed", "all adults"),
        ("added", "frail people"),
    ]


def test_a_wording_that_is_nearly_all_new_is_shown_whole_and_stays_text():
    assert runs("Stiffness in the morning", "Falls in hospital wards") == [
        ("removed", "Stiffness in the morning"),
        ("added", "Falls in hospital wards"),
    ]
    assert "<script" not in tracked("<script>a", "<script>b")


def test_unchanged_words_far_from_a_change_can_be_left_out():
    before = "a b c d e f g h i j k"
    assert (
        tracked(before, before.replace("f", "x"), context=2).striptags()
        == "… d e [removed: f][added: x] g h …"
    )
