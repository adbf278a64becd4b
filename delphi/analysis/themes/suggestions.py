"""Suggesting themes for a text, from the themes' names and the texts that they already have.

Texts are compared by TF-IDF over runs of three to five characters, which needs no model and copes with typing
slips and mixed languages. The vectors are centred, so that the question's own words count for nothing.
"""

import threading
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from delphi.errors import Refused
from delphi.stats import Floats

SUGGESTIONS = 3
_CONCENTRATION = 20
"""The log odds that a similarity of 1 is worth, against those from how often each theme has been used."""
_FEATURES = 2**18
_BATCH = 100
_SAMPLE = 1_000
"""This many texts are enough to tell which runs of characters are common."""
_LONGEST = 2_000
_HASHER = HashingVectorizer(
    analyzer="char_wb",
    ngram_range=(3, 5),
    strip_accents="unicode",
    n_features=_FEATURES,
    alternate_sign=False,
    norm=None,
    dtype=np.float32,
)


def _batches(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    return (texts[start : start + _BATCH] for start in range(0, len(texts), _BATCH))


def _counts(texts: Iterable[str]) -> Any:
    return _HASHER.transform([text[:_LONGEST] for text in texts])


@dataclass(frozen=True)
class _Centred:
    """Vectors of the form `rows - shifts * mean`. The parts stay apart, since the mean is not sparse."""

    rows: Any
    shifts: Floats


@dataclass(frozen=True)
class _Theme:
    name: str
    examples: Sequence[str]
    total: _Centred
    """The sum of the examples' vectors."""
    direction: _Centred


class Suggester:
    """Ranks themes for texts like those that it was made from.

    It keeps one sum for each theme and no text's own vector, so a new code costs one addition.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        sample = list(texts[:: len(texts) // _SAMPLE + 1]) or [""]
        counts = sparse.vstack([_counts(batch) for batch in _batches(sample)], format="csr")
        self._tfidf = TfidfTransformer(sublinear_tf=True).fit(counts)
        # The extra text keeps the mean off a lone text, which centring would otherwise reduce to nothing.
        total = np.asarray(self._tfidf.transform(counts, copy=False).sum(axis=0)).ravel()
        self._mean = total / np.float32(len(sample) + 1)
        self._mean_square = float(self._mean @ self._mean)
        self._themes: dict[Hashable, _Theme] = {}
        self._lock = threading.Lock()

    def _unit(self, vectors: _Centred) -> _Centred:
        rows, shifts = vectors.rows, vectors.shifts
        squares = np.asarray(rows.power(2).sum(axis=1)).ravel()
        squares = squares - 2 * shifts * (rows @ self._mean) + shifts**2 * self._mean_square
        scales = (1 / np.sqrt(np.maximum(squares, 1e-6))).astype(np.float32)
        scaled = rows.copy()
        scaled.data *= np.repeat(scales, np.diff(rows.indptr))
        return _Centred(scaled, shifts * scales)

    def _vectors(self, texts: Sequence[str]) -> _Centred:
        rows = self._tfidf.transform(_counts(texts), copy=False)
        return self._unit(_Centred(rows, (np.diff(rows.indptr) > 0).astype(float)))

    def _plus(self, total: _Centred, weights: Mapping[str, float]) -> _Centred:
        rows, shifts = total.rows, total.shifts
        for batch in _batches([text for text, weight in weights.items() if weight]):
            vectors, own = self._vectors(batch), np.array([[weights[text] for text in batch]], np.float32)
            rows, shifts = rows + sparse.csr_array(own) @ vectors.rows, shifts + own @ vectors.shifts
        return _Centred(rows, shifts)

    def _theme(self, key: Hashable, name: str, examples: Sequence[str]) -> _Theme:
        known = self._themes.get(key)
        if known and (known.name, known.examples) == (name, examples):
            return known
        total = _Centred(sparse.csr_array((1, _FEATURES), dtype=np.float32), np.zeros(1))
        change = Counter(examples)
        if known and examples:
            change.subtract(known.examples)
            total = known.total
        total = self._plus(total, change)
        # The name keeps a say as the examples grow, since it is the coder's own summary of them.
        direction = self._unit(self._plus(total, {name: max(len(examples), 1) ** 0.5}))
        return _Theme(name, examples, total, direction)

    def rank(
        self, texts: Sequence[str], themes: Mapping[Any, tuple[str, Sequence[str]]], usage: Floats
    ) -> list[list[Any]]:
        """Return the keys of the best themes for each text.

        `themes` has each theme's name and examples. `usage` says how common each theme is, in any unit above
        zero, with one row for each text or a single row for all.
        """
        if not themes:
            return [[] for _ in texts]
        with self._lock:
            self._themes = {key: self._theme(key, *theme) for key, theme in themes.items()}
            directions = [theme.direction for theme in self._themes.values()]
        rows = sparse.vstack([each.rows for each in directions], format="csr")
        shifts = np.concatenate([each.shifts for each in directions])
        on_mean = rows @ self._mean - shifts * self._mean_square
        prior, keys = np.broadcast_to(np.log(usage), (len(texts), len(themes))), list(themes)
        found: list[list[Any]] = []
        for batch in _batches(texts):
            own = self._vectors(batch)
            cosines = (rows @ own.rows.T).toarray().T - np.outer(own.rows @ self._mean, shifts)
            cosines -= np.outer(own.shifts, on_mean)
            scores = _CONCENTRATION * cosines + prior[len(found) : len(found) + len(batch)]
            best = np.argsort(-scores, axis=1, kind="stable")[:, :SUGGESTIONS]
            found += [[keys[k] for k in row] for row in best]
        return found


def suggest_themes(texts: Iterable[str], themes: Iterable[Iterable[str]]) -> list[list[str]]:
    """Suggest up to three themes for each text, best first.

    `themes` has a list of names for each text, which is empty if the text is not coded yet. Only names that
    are in use are suggested.
    """
    if isinstance(texts, str):
        raise Refused("Give a list of texts, and not one text.")
    texts, themes = list(texts), list(themes)
    if len(texts) != len(themes):
        raise Refused(
            f"There are {len(texts):,} texts and {len(themes):,} lists of themes. Give one for each."
        )
    examples: dict[str, list[str]] = {}
    for position, (text, names) in enumerate(zip(texts, themes, strict=True)):
        if not isinstance(text, str):
            raise Refused(f"texts[{position}] is {text!r:.40}, which is not text.")
        if isinstance(names, str) or not isinstance(names, Iterable):
            raise Refused(f"themes[{position}] is {names!r:.40}. Give a list of names, which may be empty.")
        for name in dict.fromkeys(names):
            examples.setdefault(name, []).append(text)
    usage = np.array([len(own) for own in examples.values()], dtype=float)
    return Suggester(texts).rank(texts, {name: (str(name), own) for name, own in examples.items()}, usage)
