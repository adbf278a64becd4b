"""`delphi.suggest_themes`."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import delphi
from delphi.analysis.themes.suggestions import Suggester

CODED = {
    "The test is too expensive for a small clinic": ["Cost"],
    "It costs more than we are paid": ["Cost"],
    "Patients cannot sleep at night": ["Sleep"],
    "Nurses have had no training in it": ["Training", "Staff"],
    "The wording is unclear": ["Wording"],
}
NEW = {"far too expensiv": "Cost", "sleepless NIGHTS": "Sleep", "Rédaction: unclear": "Wording"}


def test_a_text_gets_up_to_three_names_with_the_likest_first_despite_slips_and_case():
    found = delphi.suggest_themes([*CODED, *NEW], [*CODED.values(), [], [], []])
    assert [len(set(each)) for each in found] == [3] * 8
    assert [each[0] for each in found[5:]] == list(NEW.values())


def test_a_theme_is_found_by_its_name_and_a_text_with_no_words_gets_the_commonest():
    texts, themes = ["aaa", "bbb", "ccc", "about transport", ""], [["Cost"], ["Cost"], ["Transport"], [], []]
    assert delphi.suggest_themes(texts, themes)[3:] == [["Transport", "Cost"], ["Cost", "Transport"]]


@pytest.mark.parametrize(
    ("texts", "themes", "expected"),
    [([], [], []), (["one", "two"], [[], []], [[], []]), (["", ""], [["A"], []], [["A"], ["A"]])],
)
def test_the_smallest_inputs(texts, themes, expected):
    assert delphi.suggest_themes(texts, themes) == expected


@pytest.mark.parametrize(
    ("texts", "themes", "cause"),
    [
        (["one"], [], "1 texts and 0 lists"),
        (["one", "two"], [[], "Cost"], r"themes\[1\] is 'Cost'. Give a list"),
        ([float("nan")], [[]], r"texts\[0\] is nan"),
        ("one", [[], [], []], "not one text"),
    ],
)
def test_bad_input_is_refused_by_its_place(texts, themes, cause):
    with pytest.raises(delphi.Refused, match=cause):
        delphi.suggest_themes(texts, themes)


def test_running_sums_rank_as_dense_centroids_do_after_codes_are_added_and_taken_away():
    rng = np.random.default_rng(1)
    words = " ".join([*CODED, *NEW]).split()
    texts, names = (
        [" ".join(rng.choice(words, 6)) for _ in range(40)],
        ["small clinic", "night", "paid", "test"],
    )
    vectorizer = TfidfVectorizer(
        analyzer="char_wb", ngram_range=(3, 5), strip_accents="unicode", sublinear_tf=True
    )
    dense = vectorizer.fit(texts).transform(texts + names).toarray()
    dense -= dense[:40].sum(axis=0) / 41
    dense /= np.linalg.norm(dense, axis=1, keepdims=True)
    suggester = Suggester(texts)
    for _ in range(3):
        members = [np.flatnonzero(rng.random(40) < 0.2) for _ in names]
        centroids = np.array(
            [dense[own].sum(0) + len(own) ** 0.5 * dense[40 + k] for k, own in enumerate(members)]
        )
        cosines = dense[:40] @ centroids.T / np.linalg.norm(centroids, axis=1)
        themes = {k: (names[k], [texts[each] for each in own]) for k, own in enumerate(members)}
        assert suggester.rank(texts, themes, np.ones(4)) == np.argsort(-cosines)[:, :3].tolist()
