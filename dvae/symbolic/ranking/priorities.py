"""Bayesian search for lexicographic rules: the first condition that tells two items apart decides.

A chooser follows the rule with a probability that has a Beta prior and is integrated out, and
flips a coin where the rule ties. A beam search inserts one term at a time, at any place.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from dvae.symbolic.deadline import Deadline
from dvae.symbolic.ranking.points import Model, best_places
from dvae.symbolic.ranking.terms import Rule, Size, Terms
from dvae.symbolic.solver import Fact, minimise
from dvae.symbolic.tuning import FOLLOWED, HOPELESS, SETTLED
from dvae.targets.likelihoods import Comparisons, beta_binomial
from dvae.targets.orderings import first_verdict

_WIDTH, _KEPT = 4, 48
_SHORTLIST = 5
_CONFLICTS = 2000
_PARTS = 10_000  # Of an accuracy of 1, in clingo's whole numbers.

_Order = tuple[tuple[int, int], ...]
"""Each level's term and sign, the most important first."""


def search(
    terms: Terms, design: np.ndarray, pairs: Comparisons, size: Size, deadline: Deadline
) -> list[Model]:
    """The models met, the most probable first. `design` [row, term] is that of the pairs."""
    effects = np.sign(design)
    moves, useless = np.abs(effects), ~design.any(axis=0)
    lead, strict = ((pairs.wins + sign * pairs.losses).astype(np.float32) for sign in (-1, 1))
    ties, found = pairs.ties.astype(np.float32), dict[_Order, Model]()
    weights: dict[_Order, float] = {}

    def grow(orders: Sequence[_Order]) -> list[_Order]:
        slots = [(order, place) for order in orders for place in range(len(order) + 1)]
        signed = {
            o: effects.T[[t for t, _ in o]] * np.array([s for _, s in o], "f")[:, None]
            for o in orders
        }
        verdicts = {
            order: first_verdict(signed[order].reshape(len(order), len(pairs))) for order in orders
        }
        now = np.array([verdicts[order] for order, _ in slots], np.float32)
        reached = np.array([~signed[order][:place].any(axis=0) for order, place in slots])
        # The new term decides the pairs that reach it, in place of the levels below.
        gained = (reached * lead) @ effects
        kept = (now @ lead)[:, None] - (reached * now * lead) @ moves
        decided = (np.abs(now) @ strict)[:, None] + ((now == 0) * strict) @ moves
        prices = [
            sum(terms.prices[t] for t, _ in order) + math.log(4) * (len(order) + 1)
            for order, _ in slots
        ]
        price = np.array(prices)[:, None] + terms.prices
        for row, (order, _) in zip(price, slots, strict=True):
            used = [term for term, _ in order]
            row[useless | (terms.lengths > size.conditions - terms.lengths[used].sum())] = np.inf
            row[used] = np.inf
        net = kept + np.abs(gained)
        share = np.clip(net / (decided + 2), 0, 1 - 1e-6)
        rough = decided / 2 * ((1 + share) * np.log1p(share) + (1 - share) * np.log1p(-share))
        foreseen = np.zeros_like(rough)
        if ties.any():
            spoilt = (np.abs(now) @ ties)[:, None] + ((now == 0) * ties) @ moves
            foreseen = pairs.tie_evidence(spoilt, decided)
        rows, added = np.divmod(
            np.array(best_places((rough + foreseen - price).ravel(), _KEPT), int), len(terms)
        )
        count, net = decided[rows, added].astype(np.float64), net[rows, added]
        right, wrong = np.maximum((count + net) / 2, 0), np.maximum((count - net) / 2, 0)
        evidence = beta_binomial(right, wrong, FOLLOWED) + count * math.log(2)
        odds = np.maximum(np.log((right + FOLLOWED[0]) / (wrong + FOLLOWED[1])), 1e-3)
        occam = np.log1p(count / 8) / 2
        fit = evidence + occam + foreseen[rows, added]
        grown = []
        for k, (row, term) in enumerate(zip(rows.tolist(), added.tolist(), strict=True)):
            order, place = slots[row]
            order = (*order[:place], (term, 1 if gained[row, term] >= 0 else -1), *order[place:])
            which, signs = zip(*order, strict=True)
            found[order] = Model(
                which, odds[k] * np.array(signs), fit[k], occam[k], price[row, term]
            )
            grown.append(order)
        weights.update((order, found[order].log_weight()) for order in grown)
        return sorted(dict.fromkeys(grown), key=weights.__getitem__, reverse=True)

    def best() -> _Order:
        return max(weights, key=weights.__getitem__)

    beam: list[_Order] = [()]
    for _ in range(min(size)):
        beam = grow(beam)[:_WIDTH]
        if not beam or deadline.passed():
            break
        if weights[beam[0]] < weights[best()] - HOPELESS:
            break
    swapped = set()
    while found and len(leader := best()) > 1 and leader not in swapped and not deadline.passed():
        swapped.add(leader)
        grow([(*leader[:k], *leader[k + 1 :]) for k in range(len(leader))])
    return sorted(found.values(), key=Model.log_weight, reverse=True)


def verdicts(model: Model, design: np.ndarray) -> np.ndarray:
    """[row]: 1 where the model prefers the first item, -1 the second, and 0 for a tie."""
    return first_verdict(design.T[list(model.terms)] * model.weights[:, None])


def choose(
    terms: Terms,
    models: Sequence[Model],
    weights: np.ndarray,
    pairs: np.ndarray,
    size: Size,
    least_gain: float,
) -> Rule:
    """Has clingo pick the order that the posterior expects to be most accurate.

    Args:
        terms: What the models are made of.
        models: The most probable first.
        weights: Their posterior probabilities.
        pairs: Random items [side, pair], on which accuracy is expected.
        size: The limits.
        least_gain: The accuracy that a doubtful condition must add.
    """
    used = sorted({term for model in models for term in model.terms})
    place = {term: k for k, term in enumerate(used)}
    values = terms.values[:, used]
    effects = np.sign(values[pairs[0]] - values[pairs[1]])
    votes, open_share, shares = (
        np.zeros(len(effects)),
        np.zeros(len(effects)),
        dict[tuple[int, int], float](),
    )
    for model, weight in zip(models, weights.tolist(), strict=True):
        said = verdicts(model._replace(terms=tuple(place[t] for t in model.terms)), effects)
        votes += weight * said
        open_share += weight * (said == 0)
        for level in zip(model.terms, np.sign(model.weights).astype(int).tolist(), strict=True):
            shares[level] = shares.get(level, 0) + weight
    leader = list(shares)[: len(models[0].terms)]
    rivals = [
        k for k in sorted(shares, key=lambda k: -shares[k]) if k not in leader and shares[k] > 0.1
    ]
    shortlist = (leader + rivals)[: max(_SHORTLIST, len(leader))]
    fallback = Rule("priorities", *zip(*leader, strict=True))
    signed = np.array([effects[:, place[term]] * sign for term, sign in shortlist], np.int8)
    prices = [least_gain * terms.lengths[t] * (shares[t, s] < SETTLED) for t, s in shortlist]
    facts = _facts(
        signed, votes, open_share, prices, [terms.lengths[t] for t, _ in shortlist], size
    )
    found = minimise("ranking/priorities.lp", facts, conflicts=_CONFLICTS, deadline=Deadline())
    if not found.proved:
        return fallback
    order = [shortlist[k] for k, _ in sorted(found.answers[0], key=lambda atom: atom[1])]
    return Rule("priorities", *zip(*order, strict=True))


def _facts(
    effects: np.ndarray,
    votes: np.ndarray,
    open_share: np.ndarray,
    prices: Sequence[float],
    lengths: Sequence[int],
    size: Size,
) -> Iterator[Fact]:
    """Pairs that the shortlist treats alike, whichever way round, are given as one."""
    yield "limits", min(*size, len(effects)), size.conditions
    for term, (price, length) in enumerate(zip(prices, lengths, strict=True)):
        yield "candidate", term, int(length), round(price * _PARTS) + 1
    turn = effects[(effects != 0).argmax(axis=0), np.arange(effects.shape[1])]
    patterns, group = np.unique(effects * turn, axis=1, return_inverse=True)
    leads = np.bincount(group.ravel(), votes * turn) * _PARTS / len(votes) / 2
    # Deciding where the posterior ties gains nothing, and says more than is known.
    overreach = np.bincount(group.ravel(), open_share) * _PARTS / len(votes) / 100
    for pair, (pattern, lead, extra) in enumerate(
        zip(patterns.T.tolist(), leads, overreach, strict=True)
    ):
        yield from (("effect", term, pair, effect) for term, effect in enumerate(pattern) if effect)
        for outcome in (1, 0, -1) if any(pattern) else ():
            yield "loss", pair, outcome, round(abs(lead) - outcome * lead + abs(outcome) * extra)
