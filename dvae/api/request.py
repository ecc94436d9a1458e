"""All that `learn` and `explain` are told of what to learn from, how, and where to save it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from dvae.errors import DvaeError
from dvae.files import PathLike, refuse_overwrites
from dvae.learning.settings import Settings
from dvae.options import Checked, declare
from dvae.symbolic.language.preference_rules import task_path
from dvae.tables.roles import Roles


@dataclass(frozen=True, kw_only=True)
class Request(Checked):
    """Its flags are its own fields, and those of `roles` and `settings`."""

    pairs: Any = declare(
        str,
        None,
        "A table of choices or ratings, or a folder, pattern or archive of them. Repeatable.",
        repeated=True,
    )
    labels: Any = declare(
        str, None, "To learn classes instead: a table of id and label, or a folder of subfolders."
    )
    out: PathLike | None = declare(
        str, None, "Where to save the rules, such as rules.lp. With --by, a folder."
    )
    json: PathLike | None = declare(str, None, "Where to save the rules with all their figures.")
    forest: PathLike | None = declare(str, None, "Where to save the plot of effects, as SVG.")
    id: str | None = declare(str, None, "The column of item ids.")
    label: str | None = declare(str, None, "The column of labels.")
    by: str | None = declare(
        str, None, "Learns rules for each value of this column of the choices, such as a person."
    )
    compare: str | None = declare(
        str, None, "Tests whether the groups of people in this column of the choices differ."
    )
    groups: str | None = declare(
        str, None, "Folds hold out whole groups, given by this column of choices or labels."
    )
    emit_task: PathLike | None = declare(
        str, None, "Where to write the task that was solved, as a .las file."
    )
    ignore: Sequence[str] = declare(list, (), "Columns to leave out altogether.")
    settings: Settings = field(default_factory=Settings)
    roles: Roles = field(default_factory=Roles)

    @classmethod
    def of(cls, **given: Any) -> "Request":
        """From options by their flags' names. It adds the settings that other options imply."""
        if unknown := given.keys() - {*cls.declared(), *Settings.names(), *Roles.names()}:
            raise DvaeError(f"There is no option {min(unknown)!r}. See `dvae explain --help`.")
        if given.get("groups"):
            if given.get("hold_out") not in (None, "groups"):
                raise DvaeError("--groups and --hold_out both say what to hold out. Give one.")
            given["hold_out"] = "groups"
        if given.get("emit_task"):
            if given.get("objective") == "evidence":
                raise DvaeError(
                    "--emit_task writes the task of --objective=score. Leave out one of them."
                )
            given["objective"] = "score"

        if isinstance(pairs := given.get("pairs"), list) and len(pairs) == 1:
            given["pairs"] = pairs[0]

        def own(names: Any) -> dict[str, Any]:
            return {name: value for name, value in given.items() if name in names}

        settings = Settings.from_keywords(own(Settings.names()))
        roles = Roles.from_keywords(own(Roles.names()))
        return cls(**own(cls.declared()), settings=settings, roles=roles)

    def check(self, **inputs: Any) -> None:
        """Refuses what cannot work, before any long work. `inputs` are further files to spare."""
        if (self.pairs is None) == (self.labels is None):
            raise DvaeError(
                "Give either --pairs, to learn preferences, or --labels, to classify; or a --task."
            )
        if self.emit_task and self.by:
            raise DvaeError(
                "--by makes many tasks, and --emit_task writes one. Use --where instead."
            )
        if self.pairs is not None and self.label:
            raise DvaeError("--label needs --labels.")
        for_pairs = asdict(self.roles) | {"by": self.by, "compare": self.compare, "encoding": None}
        for name, value in (for_pairs | {"max_levels": self.settings.max_levels}).items():
            if value and self.labels is not None:
                raise DvaeError(f"--{name} needs --pairs.")
        from dvae.tables.several import table_paths  # Slow for --help.

        inputs |= {"pairs": table_paths(self.pairs), "labels": self.labels}
        outputs = {"out": self.out, "json": self.json, "emit_task": self.emit_task}
        outputs["forest"] = self.forest
        refuse_overwrites(
            inputs | {"background": self.settings.background, "require": self.settings.require},
            outputs,
        )
        if self.out and self.pairs is not None and not self.by:
            named = {"require": self.settings.require, "background": self.settings.background}
            refuse_overwrites(inputs | named | {"json": self.json}, {"out": task_path(self.out)})
