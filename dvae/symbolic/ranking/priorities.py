"""Bayesian search for lexicographic rules: the first condition that tells two items apart decides.

A chooser follows the rule with a probability that has a Beta prior and is integrated out, and
flips a coin where the rule ties. A beam search inserts one term at a time, at any place.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from dvae.symbolic.deadline import Deadline
from dvae.symbolic.ranking.points import Model, best_places
from dvae.symbolic.ranking.selection import SHORTLIST, Shortlist
from dvae.symbolic.ranking.terms import Size, Terms
from dvae.symbolic.tuning import FOLLOWED, HOPELESS, SETTLED
from dvae.targets.likelihoods import Comparisons, beta_binomial
from dvae.targets.orderings import first_verdict

_WIDTH, _KEPT = 4, 48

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


def shortlist(
    terms: Terms,
    models: Sequence[Model],
    weights: np.ndarray,
    pairs: np.ndarray,
    size: Size,
    least_gain: float,
    wanted: Sequence[tuple[int, int]] = (),
) -> Shortlist:
    """The conditions from which clingo picks the order that is nearest to the posterior's.

    An order is the sum of its levels' verdicts on random pairs. Each level's squared amount is half
    that of the one before, as is the accuracy that it can add.

    Args:
        terms: What the models are made of.
        models: The most probable first.
        weights: The posterior probabilities of the first of them.
        pairs: Random items [side, pair].
        size: The limits.
        least_gain: The accuracy that a doubtful condition must add.
        wanted: Terms and signs that must be on the list.
    """
    orders = [
        list(zip(m.terms, np.sign(m.weights).astype(int).tolist(), strict=True)) for m in models
    ]
    shares, expected = (
        defaultdict[tuple[int, int], float](float),
        defaultdict[tuple[int, int], float](float),
    )
    for order, weight in zip(orders, weights.tolist(), strict=False):
        for place, level in enumerate(order, 1):
            shares[level] += weight
            expected[level] += weight * _amount(place)
    likeliest = sorted(shares, key=lambda level: -shares[level])
    found = list(dict.fromkeys(itertools.chain(orders[0], likeliest, *orders)))
    found = list(dict.fromkeys([*found[: max(SHORTLIST, len(orders[0]) + 2)], *wanted]))

    def effects(levels: Sequence[tuple[int, int]]) -> np.ndarray:
        values = terms.values[:, [term for term, _ in levels]]
        return np.sign(values[pairs[0]] - values[pairs[1]]) * [sign for _, sign in levels]

    own, target = effects(found), effects(list(expected)) @ list(expected.values())
    places = range(1, min(*size, len(orders[0]) + 1) + 1)
    return Shortlist(
        form="priorities",
        terms=[term for term, _ in found],
        signs=[sign for _, sign in found],
        options=[{place: _amount(place) for place in places}] * len(found),
        gram=own.T @ own / len(own),
        moments=target @ own / len(own),
        prices=np.array(
            [least_gain * terms.lengths[t] * (shares[t, s] < SETTLED) for t, s in found]
        ),
        shortfalls=(),
        start=[place if place <= len(orders[0]) else 0 for place in range(1, len(found) + 1)],
    )


def _amount(place: int) -> float:
    return 0.5 ** (place / 2)
