"""The Python calls that learn rules from an item table. Nothing here imports JAX."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from dvae.errors import DvaeError
from dvae.learning.baselines import DenseInputs
from dvae.learning.crowd import CrowdPrior, fit_crowd
from dvae.learning.driver import prepare
from dvae.learning.people import learn_for_each
from dvae.learning.result import Result
from dvae.learning.segments import with_segments
from dvae.learning.settings import Settings, deadline_for
from dvae.learning.vetting import vetted
from dvae.symbolic.language.columns import column_kinds
from dvae.tables.items import ItemTable
from dvae.tables.judgements import Given, Judgements, as_judgements


def learn(
    judgements: Judgements,
    settings: Settings,
    *,
    fingerprint: str | None = None,
    prior: CrowdPrior | None = None,
    compare: str | None = None,
    by_group: bool = False,
) -> Result:
    """Learns rules for any target. With `by_group`, each group also gets rules of its own."""
    if settings.by_score and (prior is not None or compare is not None):
        raise DvaeError("A prior and a comparison need objective=evidence. Leave out the score.")
    if judgements.target.task == "labels":
        if settings.background or settings.require:
            raise DvaeError("background and require are for preferences, not labels.")
        if settings.by_score and settings.forbid:
            raise DvaeError("For labels, forbid needs objective=evidence. Use --ignore instead.")
    if by_group and (settings.segments or 1) > 1:
        raise DvaeError("--by gives each group a rule, and --segments finds groups. Give one.")
    if by_group and settings.hold_out == "groups":
        raise DvaeError("One person's rules cannot hold out people. Use --by or --groups.")
    if compare and judgements.reading:
        judgements = replace(judgements, reading=judgements.reading.with_role("compare", compare))
    with deadline_for(settings) as deadline:
        driver, judgements = prepare(judgements, settings, fingerprint)
        if by_group:
            return learn_for_each(driver, judgements, deadline, compare)
        result = driver.learn(judgements, deadline, priors=lambda fold: prior, compare=compare)
        return with_segments(result, driver, judgements, deadline)


def learn_preferences(
    items: ItemTable,
    choices: Given,
    *,
    fingerprint: str | None = None,
    prior: CrowdPrior | None = None,
    compare: str | None = None,
    by_group: bool = False,
    **options: Any,
) -> Result:
    """Finds a short rule that explains the choices or ratings, and says how far to trust it.

    Args:
        items: Every item that is judged. Others are welcome: the rule is fitted to suit them all.
        choices: What `read_judgements` or `read_choices` gave, or a list of `Choice`.
        fingerprint: Of the concepts in `items`, if they were discovered in images.
        prior: What `crowd_prior` made of other people's judgements, for one new person.
        compare: A column of the judgements' file that puts people in groups, to test.
        by_group: Also learns each person's rule, or each group's if they were read with `by`.
            These are the result's `parts`.
        **options: The flags of `learn`, such as `form`, `max_conditions` and `folds`.

    Example:
        >>> from dvae import Choice
        >>> items = ItemTable(tuple("abcdefgh"), {"price": tuple("31415926")})
        >>> cheaper = [Choice(*pair) for pair in "ba bc ga ac ce eh hf dg df gh af".split()]
        >>> learn_preferences(items, cheaper).rules.phrases()
        ['prefer lower price']
    """
    return learn(
        as_judgements(items, choices),
        Settings.from_keywords(options),
        fingerprint=fingerprint,
        prior=prior,
        compare=compare,
        by_group=by_group,
    )


def learn_labels(
    items: ItemTable,
    labels: Mapping[str, str | None],
    *,
    groups: Mapping[str, str | None] | None = None,
    fingerprint: str | None = None,
    subject: str = "",
    **options: Any,
) -> Result:
    """Finds short normal rules that give the labelled items their classes.

    Args:
        items: The attributes of every labelled item.
        labels: The class of each id. None means unlabelled.
        groups: The group of each id. Items of one group are always held out together.
        fingerprint: Of the concepts in `items`, if they were discovered in images.
        subject: What the labels are of, which the English needs if they are only codes.
        **options: The flags of `learn`, such as `folds`, `time_limit` and `seed`.
    """
    settings = Settings.from_keywords(options)
    if groups:
        settings = replace(settings, hold_out="groups")
    judgements = Judgements.of_labels(items, labels, groups, subject)
    return learn(judgements, settings, fingerprint=fingerprint)


def crowd_prior(items: ItemTable, choices: Given, **options: Any) -> CrowdPrior:
    """What many people's choices or ratings lead one to expect of a new person.

    Give it to `learn_preferences` as `prior`. Each judgement's `group` is its person.
    """
    settings, judgements = Settings.from_keywords(options), as_judgements(items, choices)
    if not judgements.decisive:
        raise DvaeError(judgements.target.undecided)
    items = judgements.items
    columns, _ = vetted(items, column_kinds(items, settings.ordered, settings.nominal))
    with deadline_for(settings) as deadline:
        return fit_crowd(
            DenseInputs(items, columns).everything, judgements, deadline, with_kinds=True
        )
