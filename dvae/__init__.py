"""Readable preference rules from unlabelled images and a few choices.

The names below are the public API; docs/python.md describes them. Each is imported when first
used, so that `import dvae` is quick and rules on tables never load JAX.
"""

import importlib
from typing import TYPE_CHECKING, Any

_HOMES = {
    "Choice": "dvae.tables.choices",
    "DvaeError": "dvae.errors",
    "ItemTable": "dvae.tables.items",
    "RuleClassifier": "dvae.pipeline.estimator",
    "RuleRanker": "dvae.pipeline.estimator",
    "edit": "dvae.pipeline.uses",
    "encode": "dvae.pipeline.encode",
    "evaluate": "dvae.pipeline.evaluate",
    "generate": "dvae.pipeline.uses",
    "learn_labels": "dvae.pipeline.learn_labels",
    "learn_preferences": "dvae.pipeline.learn",
    "learn_task": "dvae.pipeline.learn_task",
    "load_rules": "dvae.symbolic.rules_file",
    "name_concept": "dvae.pipeline.name",
    "novelty": "dvae.pipeline.uses",
    "read_choices": "dvae.tables.read_choices",
    "read_items": "dvae.tables.read",
    "read_labels": "dvae.tables.read",
    "search": "dvae.pipeline.uses",
    "train": "dvae.pipeline.train",
    "write_report": "dvae.pipeline.report",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from dvae.errors import DvaeError as DvaeError
    from dvae.pipeline.encode import encode as encode
    from dvae.pipeline.estimator import RuleClassifier as RuleClassifier
    from dvae.pipeline.estimator import RuleRanker as RuleRanker
    from dvae.pipeline.evaluate import evaluate as evaluate
    from dvae.pipeline.learn import learn_preferences as learn_preferences
    from dvae.pipeline.learn_labels import learn_labels as learn_labels
    from dvae.pipeline.learn_task import learn_task as learn_task
    from dvae.pipeline.name import name_concept as name_concept
    from dvae.pipeline.report import write_report as write_report
    from dvae.pipeline.train import train as train
    from dvae.pipeline.uses import edit as edit
    from dvae.pipeline.uses import generate as generate
    from dvae.pipeline.uses import novelty as novelty
    from dvae.pipeline.uses import search as search
    from dvae.symbolic.rules_file import load_rules as load_rules
    from dvae.tables.choices import Choice as Choice
    from dvae.tables.items import ItemTable as ItemTable
    from dvae.tables.read import read_items as read_items
    from dvae.tables.read import read_labels as read_labels
    from dvae.tables.read_choices import read_choices as read_choices


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dvae' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(_HOMES)
