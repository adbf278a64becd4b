"""Cohen's kappa between two coders."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from delphi.analysis.themes.agreement import coder_agreement

THEMES = st.sets(st.integers(1, 3), max_size=2).map(lambda themes: tuple(sorted(themes)))


def test_kappa_of_a_two_by_two_table():
    """They agree on 35 of 50, and by chance on 0.5 × 0.6 + 0.5 × 0.4, so kappa is (0.7 − 0.5) / 0.5."""
    found = coder_agreement([((1,), (1,))] * 20 + [((1,), ())] * 5 + [((), (1,))] * 10 + [((), ())] * 15)
    assert (found.points, found.agreed, found.kappa) == (50, 35, pytest.approx(0.4))
    assert (found.themes[1].both, found.themes[1].first_only, found.themes[1].second_only) == (20, 5, 10)


def test_kappa_is_undefined_where_every_code_is_the_same():
    assert coder_agreement([((1,), (1,))] * 3).kappa is None


@given(st.lists(st.tuples(THEMES, THEMES), min_size=2))
def test_kappa_is_scikit_learns_overall_and_for_each_theme(pairs):
    assume(len({each for pair in pairs for each in pair}) > 1)
    found, coders = coder_agreement(pairs), list(zip(*pairs, strict=True))
    assert found.kappa == pytest.approx(cohen_kappa_score(*([str(each) for each in own] for own in coders)))
    for theme, each in found.themes.items():
        if each.both < len(pairs):
            used = ([theme in themes for themes in own] for own in coders)
            assert each.kappa == pytest.approx(cohen_kappa_score(*used))
