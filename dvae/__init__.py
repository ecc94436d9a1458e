"""Readable preference rules from unlabelled images and a few choices.

The names below are the public API; docs/python.md describes them. Each is imported when first
used, so that `import dvae` is quick and rules on tables never load JAX.
"""

import importlib
from typing import TYPE_CHECKING, Any

from dvae.version import VERSION

__version__ = VERSION

_HOMES = {
    "Choice": "dvae.tables.choices",
    "DvaeError": "dvae.errors",
    "ItemTable": "dvae.tables.items",
    "RuleClassifier": "dvae.learning.estimator",
    "RuleRanker": "dvae.learning.estimator",
    "crowd_prior": "dvae.learning.calls",
    "edit": "dvae.concepts.uses",
    "encode": "dvae.concepts.encode",
    "evaluate": "dvae.evaluation.evaluate",
    "explain": "dvae.api.explain",
    "generate": "dvae.concepts.uses",
    "learn_labels": "dvae.learning.calls",
    "learn_preferences": "dvae.learning.calls",
    "learn_task": "dvae.learning.tasks",
    "load": "dvae.api.load",
    "load_rules": "dvae.symbolic.language.rules_file",
    "check_name": "dvae.api.name",
    "name_concept": "dvae.api.name",
    "name_concepts": "dvae.api.name",
    "novelty": "dvae.concepts.uses",
    "read_choices": "dvae.tables.read_judgements",
    "read_items": "dvae.tables.read",
    "read_judgements": "dvae.tables.read_judgements",
    "read_labels": "dvae.tables.read",
    "search": "dvae.concepts.uses",
    "sweep": "dvae.sweeps.sweep",
    "train": "dvae.api.train",
    "write_report": "dvae.present.write",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from dvae.api.explain import explain as explain
    from dvae.api.load import load as load
    from dvae.api.name import check_name as check_name
    from dvae.api.name import name_concept as name_concept
    from dvae.api.name import name_concepts as name_concepts
    from dvae.api.train import train as train
    from dvae.concepts.encode import encode as encode
    from dvae.concepts.uses import edit as edit
    from dvae.concepts.uses import generate as generate
    from dvae.concepts.uses import novelty as novelty
    from dvae.concepts.uses import search as search
    from dvae.errors import DvaeError as DvaeError
    from dvae.evaluation.evaluate import evaluate as evaluate
    from dvae.learning.calls import crowd_prior as crowd_prior
    from dvae.learning.calls import learn_labels as learn_labels
    from dvae.learning.calls import learn_preferences as learn_preferences
    from dvae.learning.estimator import RuleClassifier as RuleClassifier
    from dvae.learning.estimator import RuleRanker as RuleRanker
    from dvae.learning.tasks import learn_task as learn_task
    from dvae.present.write import write_report as write_report
    from dvae.sweeps.sweep import sweep as sweep
    from dvae.symbolic.language.rules_file import load_rules as load_rules
    from dvae.tables.choices import Choice as Choice
    from dvae.tables.items import ItemTable as ItemTable
    from dvae.tables.read import read_items as read_items
    from dvae.tables.read import read_labels as read_labels
    from dvae.tables.read_judgements import read_choices as read_choices
    from dvae.tables.read_judgements import read_judgements as read_judgements


def __getattr__(name: str) -> Any:
    if name in ("elbo", "parts"):
        return importlib.import_module(f"dvae.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'dvae' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(_HOMES)
