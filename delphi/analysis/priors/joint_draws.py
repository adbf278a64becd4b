"""Seeded draws from several pools at once, with the dependence that was elicited."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from delphi.analysis.base.judgments import Judgments
from delphi.analysis.families.quantities.beliefs import natural_limits
from delphi.analysis.families.quantities.dependence import round_copula
from delphi.analysis.priors.prior import Conditions, Prior, Transform, prior_of
from delphi.errors import Refused
from delphi.questions.quantity import Quantity
from delphi.questions.single_value import Dependence
from delphi.stats import Floats, Ints
from delphi.stats.curves import transforms
from delphi.stats.priors import propagation

DRAWS = 10_000
MOST_DRAWS = 200_000


@dataclass(frozen=True)
class Draws:
    """Joint draws of the requested items, with the prior that each was drawn from."""

    priors: dict[str, Prior]
    values: dict[str, Floats]
    followers: frozenset[str]
    """The items whose draws move with those of the item that they are conditional on."""
    notes: tuple[str, ...]


def _correlations(judgments: Judgments, items: list[str], round: int, nearest: bool) -> Floats:
    matrix = np.eye(len(items))
    if copula := round_copula(judgments, round):
        here = [k for k, item in enumerate(items) if item in copula.quantities]
        there = [copula.quantities.index(items[k]) for k in here]
        stated = copula.nearest if nearest and copula.nearest else copula.correlations
        matrix[np.ix_(here, here)] = np.array(stated)[np.ix_(there, there)]
    if np.linalg.eigvalsh(matrix)[0] < -1e-6:
        raise Refused("the stated dependences cannot all hold. Ask for the nearest ones that can.")
    return matrix


def base_of(prior: Prior) -> str | None:
    """Return the item that this one is a ratio against, or is conditional on."""
    base = (prior.how.ratio and prior.how.given) or (prior.condition and prior.condition.item)
    return base if base and base != prior.question.id else None


def _dependent_pairs(judgments: Judgments, round: int) -> list[set[str]]:
    """Return the pairs of items whose dependence the panel stated."""
    return [
        set(question.between)
        for question in judgments.plan.questions.values()
        if isinstance(question, Dependence) and question.between
        if (last := judgments.latest(question.id, round)) and last.able.any()
    ]


def _effect_measure(prior: Prior, base: Prior) -> str | None:
    """Name the effect measure that is held fixed when the base moves. None if units or limits differ."""
    limits = natural_limits(prior.question)
    if limits != natural_limits(base.question) or prior.question.unit != base.question.unit:
        return None
    return ("difference", "ratio", "odds ratio")[int(np.isfinite(limits).sum())]


def _untransformed(prior: Prior) -> transforms.Transformed:
    return replace(prior.curves, link=transforms.IDENTITY, top=1, shift=0 * prior.curves.shift)


def _shift_with_base(values: Floats, guesses: Floats, drawn: Floats, question: Quantity) -> Floats:
    """Shift values by the base's change from guessed to drawn, on the scale where they are unbounded."""
    lower, upper = natural_limits(question)
    if np.isinf(lower) and np.isinf(upper):
        return values + drawn - guesses
    with np.errstate(divide="ignore", invalid="ignore"):
        if np.isfinite(upper - lower):
            own, then, now = logit(
                ((np.array([values, guesses, drawn]) - lower) / (upper - lower)).clip(0, 1)
            )
            moved = lower + (upper - lower) * expit(own + now - then)
        else:
            end = lower if np.isfinite(lower) else upper
            then = np.log(np.abs(guesses - end))
            moved = end + (values - end) * (drawn - end) / (guesses - end)
    # A guess that is missing or on a limit tells nothing about an effect.
    return np.where(np.isfinite(then) & np.isfinite(moved), moved, values)


def _roster_weights(prior: Prior) -> tuple[Ints, Floats]:
    """Return the roster positions of the experts who count, and a weight for everyone in the roster."""
    members = prior.history.now.experts[prior.rows]
    weights = np.zeros(len(prior.history.roster.experts))
    weights[members] = prior.weights
    return members, weights


@dataclass(frozen=True)
class _ItemDraws:
    """The draws of one item."""

    values: Floats
    natural: Floats
    """The draws in the item's own unit, before any transform."""
    experts: Ints
    """The roster position of the expert behind each draw."""


def _draw_experts(priors: Mapping[str, Prior], size: int, rng: np.random.Generator) -> dict[str, Ints]:
    """Choose whose answer each draw uses: the same expert for all items, as far as their weights allow."""
    weights = {item: _roster_weights(prior)[1] for item, prior in priors.items()}
    common = np.mean(list(weights.values()), axis=0)
    first = rng.choice(len(common), size, p=common)
    distinct = {own.tobytes(): own for own in weights.values()}
    drawn = {key: propagation.couple_experts(first, common, own, rng=rng) for key, own in distinct.items()}
    return {item: drawn[own.tobytes()] for item, own in weights.items()}


def _draw_item(prior: Prior, p: Floats, experts: Ints, base: Floats | None = None) -> _ItemDraws:
    """Take each draw from its own expert's curve, and shift it to the drawn `base` if one is given."""
    rows = _roster_weights(prior)[0].searchsorted(experts)
    natural = propagation.own_quantiles(_untransformed(prior).quantile(propagation.QUANTILE_GRID), rows, p)
    if prior.condition and base is not None:
        guesses = np.array([prior.condition.guesses.get(name, np.nan) for name in prior.experts])
        natural = _shift_with_base(natural, guesses[rows], base, prior.question)
    return _ItemDraws(prior.curves.forward(natural) - prior.curves.shift[rows], natural, experts)


def _draw_conditional_item(
    prior: Prior, p: Floats, base: Prior, drawn: _ItemDraws, rng: np.random.Generator
) -> _ItemDraws:
    """Draw a conditional item, given the draws of its base."""
    experts = propagation.couple_experts(
        drawn.experts, _roster_weights(base)[1], _roster_weights(prior)[1], rng=rng
    )
    moves = not prior.how.ratio and _effect_measure(prior, base)
    return _draw_item(prior, p, experts, drawn.natural if moves else None)


def _pairing_note(columns: Mapping[str, _ItemDraws], linked: bool) -> str:
    within = "follow the dependence that the panel stated" if linked else "are otherwise independent"
    note = f"Each draw takes every quantity from one expert. Within that expert’s answers they {within}."
    experts = np.array([column.experts for column in columns.values()])
    if mixed := int((experts != experts[0]).any(axis=0).sum()):
        note += (
            f" {mixed:,} of {experts.shape[1]:,} draws mix experts, "
            "because not everyone answered every item, or has the same weight on each."
        )
    return note


def _conditional_note(prior: Prior, base: Prior) -> str:
    item, other = f"“{prior.question.id}”", f"“{base.question.id}”"
    if effect := _effect_measure(prior, base):
        return f"{item} moves with {other}, on the assumption that their {effect} stays the same."
    return f"{item} stays at each expert’s best guess of {other}, because their units or limits differ."


def check_draws(size: int, seed: int) -> None:
    if not 100 <= size <= MOST_DRAWS or seed < 0:
        raise Refused(f"ask for 100 to {MOST_DRAWS:,} draws, with a seed of 0 or more.")


def draws_of(
    judgments: Judgments,
    conditions: Conditions,
    wanted: Mapping[str, Transform],
    *,
    size: int = DRAWS,
    seed: int = 1,
    round: int | None = None,
    nearest: bool = False,
) -> Draws:
    """Draw an expert, and then that expert's quantities, joined by the copula of the stated dependences.

    A conditional item follows its base, which is drawn even if it was not requested.
    """
    check_draws(size, seed)
    priors = {item: prior_of(judgments, item, how, conditions, round=round) for item, how in wanted.items()}
    last = judgments.rounds[-1] if round is None else round
    items, bases, pairs = list(priors), dict[str, str](), _dependent_pairs(judgments, last)
    notes = [f"“{item}”: {note}" for item, prior in priors.items() for note in prior.notes]
    for item in items:  # the loop appends the bases, which may have bases of their own
        if (base := base_of(priors[item])) is None:
            notes += priors[item].cautions[len(priors[item].notes) :]
        elif {item, base} in pairs and not priors[item].how.ratio:
            notes.append(f"“{item}” follows “{base}” by the dependence that the panel stated for the two.")
        else:
            try:
                priors[base] = priors.get(base) or prior_of(
                    judgments, base, Transform(), conditions, round=round
                )
            except Refused:
                notes.append(
                    f"No one gave a range for “{base}”, so “{item}” stays at each expert’s guess of it."
                )
                continue
            bases[item] = base
            items += [base] * (base not in items)
            if not priors[item].how.ratio:
                notes.append(_conditional_note(priors[item], priors[base]))

    correlations, rng = _correlations(judgments, items, last, nearest), np.random.default_rng(seed)
    chances = dict(zip(items, propagation.joint_probabilities(correlations, size, rng=rng), strict=True))
    experts = _draw_experts({item: priors[item] for item in items}, size, rng)
    columns: dict[str, _ItemDraws] = {}
    while waiting := [item for item in items if item not in columns]:
        if not (ready := [item for item in waiting if bases.get(item) not in waiting]):
            raise Refused(f"“{waiting[0]}” rests on items that are conditional on each other in a circle.")
        for item in ready:
            if base := bases.get(item):
                columns[item] = _draw_conditional_item(
                    priors[item], chances[item], priors[base], columns[base], rng
                )
            else:
                columns[item] = _draw_item(priors[item], chances[item], experts[item])
    if len(items) > 1:
        notes.append(_pairing_note(columns, linked=bool((correlations != np.eye(len(items))).any())))
    return Draws(
        {item: priors[item] for item in wanted},
        {item: columns[item].values for item in wanted},
        frozenset(bases),
        tuple(notes),
    )
