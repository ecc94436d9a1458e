"""Reduces suitable tasks to the ranking or classification search, which are far faster."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from clingo.ast import ASTType

from dvae.symbolic.covering.search import CoveringTask
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.las import programs
from dvae.symbolic.las.coverage import CoverageTest
from dvae.symbolic.las.rules import Feature, Rule
from dvae.symbolic.las.scorer import Scorer
from dvae.symbolic.las.table import MAX_CELLS, CostTable, tabulate
from dvae.symbolic.las.task import MAX_TOTAL, Example, Ordering, Task
from dvae.symbolic.ranking import search as ranking_search
from dvae.symbolic.ranking.task import Candidates, Limits
from dvae.targets.orderings import Orderings

_MOST_RULES = 8  # For the ranking search, when it only has to find a good start.


def classify(scorer: Scorer, candidates: Sequence[Rule]) -> bool:
    """Solves a task whose rules derive one ground atom that nothing reads. True once proved."""
    task, heads = scorer.task, {rule.head for rule in candidates}
    head = heads.pop() if len(heads) == 1 else None
    if head is None or task.orderings or head.variables or head.node.ast_type != ASTType.Literal:
        return False
    derived = programs.derived(task.definitions, programs.parse_text(Rule(0, head, ()).text()))
    statements = {id(s): s for program in (task.background, *task.contexts) for s in program}
    literals = {part for rule in candidates for part in rule.body}
    mentioned = set().union(
        *(programs.predicates(s) for s in statements.values()),
        *(part.predicates for part in literals),
    )
    weights = _weights(task, task.examples)
    if len(derived) != 1 or derived[0].name in mentioned or weights is None:
        return False
    if len(candidates) * len(task.contexts) > MAX_CELLS:
        return False

    coverage, worlds = CoverageTest(task, []), {}
    for example in task.examples:
        if example.context not in worlds:
            found = coverage.answers(example._replace(inclusions=(), exclusions=()), 2)
            if len(found) != 1:
                return False
            worlds[example.context] = found[0]
    columns = {context: column for column, context in enumerate(worlds)}
    paid = np.zeros((2, len(worlds)), np.int64)  # If the head is not derived, and if it is.
    for example, weight in zip(task.examples, weights, strict=True):
        atoms = set(worlds[example.context].atoms)
        for row, true in zip(paid, (atoms, atoms | {derived[0]}), strict=True):
            extends = true.issuperset(example.inclusions) and true.isdisjoint(example.exclusions)
            row[columns[example.context]] += weight * (extends != example.positive)

    features = [Feature(rule.body, None, ()) for rule in candidates]
    holds = tabulate(features, list(worlds.values()), task) > 0
    shortest = {row.tobytes(): k for k, row in reversed(list(enumerate(holds)))}
    kept = sorted(shortest.values())
    lengths = np.array([candidates[k].length for k in kept])
    most = task.max_rules or (task.max_penalty // lengths.min() if lengths.min() else len(kept))
    covering = CoveringTask(
        holds[kept], paid[0], paid[1], 1, min(int(most), len(kept)), costs=lengths - 1
    )
    greedy = [candidates[kept[atom]] for (atom,) in covering.greedy(Deadline())[0]]
    totals = accumulate(rule.length for rule in greedy)
    scorer.offer(greedy[: sum(total <= task.max_penalty for total in totals)])
    for prove in (False, True):
        cover = covering.best(Deadline(), attempt_proof=True, prove=prove)
        chosen = [candidates[kept[atom]] for (atom,) in cover.bodies]
        if scorer.offer(chosen) is None:  # Too long, or a hard example is missed.
            return False
        if cover.optimal:
            return True
    return False


def rank(scorer: Scorer, candidates: Sequence[Rule]) -> bool | None:
    """Offers what the ranking search finds. None if the task does not fit, and True once proved.

    That search knows only a part of an ILASP space, unless a `%!dvae` line narrows it to that.
    """
    task, table = scorer.task, scorer.table
    if table is None or scorer.always_failing:
        return None
    weights = _weights(task, task.orderings)
    given = any(any(table.given(example).values()) for example in table.columns)
    strict = {"<", "=", ">"}.issuperset(ordering.relation for ordering in task.orderings)
    if weights is None or given or not strict:
        return None
    if not candidates:
        return True
    ends = [
        (o.second, o.first) if o.relation == ">" else (o.first, o.second) for o in task.orderings
    ]
    better, worse = np.array([[table.columns[e] for e in pair] for pair in ends]).T
    ties = np.array([ordering.relation == "=" for ordering in task.orderings])
    orderings = Orderings(better, worse, np.array(weights), ties)

    lengths: dict[Feature, int] = {}
    for rule in reversed(candidates):
        if rule.cost and rule.cost.factor:
            lengths[rule.cost.feature] = rule.length
    features = [feature for feature in table.rows if feature in lengths]
    plain = (table.values.min(axis=1) >= 0) & (table.values.max(axis=1) <= 1)
    bodies = [f for f in features if f.weight is None and plain[table.rows[f]]]
    graded = [f for f in features if f.weight is not None or not plain[table.rows[f]]]
    costs = [rule.cost for rule in candidates if rule.cost]
    unit = all(abs(c.factor) == 1 for c in costs) and all(f.weight for f in graded)
    if not features or (task.max_rules and not unit):
        return None
    features = bodies + graded
    values = table.values[[table.rows[feature] for feature in features]]
    pool = Candidates(
        atoms=values[: len(bodies)] > 0,
        bodies=np.arange(len(bodies))[:, None],
        amounts=values[len(bodies) :].astype(np.float64),
        lengths=np.array([lengths[feature] for feature in features]),
        tiers=np.zeros(len(features), int),
    )
    levels = sorted({cost.level for cost in costs}, reverse=True)
    most = task.max_rules or max(1, min(_MOST_RULES, task.max_penalty))
    limits = Limits(most, min(most, len(levels)))

    def offered(hypothesis: ranking_search.Hypothesis) -> int | None:
        rules = []
        for level, terms in zip(levels[len(levels) - len(hypothesis) :], hypothesis, strict=True):
            for candidate, sign in terms:
                wanted = sign * (values[candidate, worse] - values[candidate, better])
                rules += _acting_as(wanted, level, candidates, table, orderings)
        score = scorer.offer(rules)
        return score if len(rules) == sum(map(len, hypothesis)) else None

    if task.max_rules is None:
        offered(next(iter(ranking_search.plausible(pool, orderings, limits))))
        return False
    start: list[ranking_search.Hypothesis] = []
    for prove in (False, True):
        found = ranking_search.best(pool, orderings, limits, prove=prove, start=start)
        if offered(found.hypothesis) != found.score:
            return False
        if found.optimal:
            return True
        start = [found.hypothesis]
    return False


def _acting_as(
    wanted: np.ndarray, level: int, candidates: Sequence[Rule], table: CostTable, pairs: Orderings
) -> list[Rule]:
    """The shortest rule of a level that changes each pair's margin so, if the space has one."""
    sample = np.argsort(wanted == 0, kind="stable")[:32]
    margins = table.values[:, pairs.worse[sample]] - table.values[:, pairs.better[sample]]
    likely = ((margins != 0) == (wanted[sample] != 0)).all(axis=1).tolist()
    for rule in candidates:
        if rule.cost and rule.cost.level == level and likely[row := table.rows[rule.cost.feature]]:
            costs = np.sign(rule.cost.factor) * table.values[row]
            if np.array_equal(costs[pairs.worse] - costs[pairs.better], wanted):
                return [rule]
    return []


def _weights(task: Task, goals: Sequence[Example | Ordering]) -> list[int] | None:
    """The penalties, with one for hard goals that outweighs any solution. None if too large."""
    hard = 1 + min(task.max_penalty, 1000) + sum(goal.penalty or 0 for goal in goals)
    weights = [goal.penalty or hard for goal in goals]
    return weights if 0 < sum(weights) <= MAX_TOTAL else None
