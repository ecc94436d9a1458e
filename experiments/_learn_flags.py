"""The flags of `learn` that say what to learn from and how, for every command that learns."""

import dataclasses
from typing import TYPE_CHECKING, Any

from absl import flags

from dvae.learning.settings import Settings
from experiments._choice_flags import ChoiceFlags
from experiments._command import Command

if TYPE_CHECKING:
    from dvae.api.learn import Request

_TEXTS = {
    "pairs": "A table of choices or ratings.",
    "labels": "A table of id and label, to learn a classification instead.",
    "out": "Where to save the rules, such as rules.lp. With --by, a folder.",
    "json": "Where to save the rules with all their figures.",
    "id": "The column of item ids.",
    "label": "The column of labels.",
    "by": "Learns rules for each value of this column of the choices, such as a person.",
    "compare": "Tests whether the groups of people in this column of the choices differ.",
    "groups": "Folds hold out whole groups, given by this column of choices or labels.",
    "emit_task": "Where to write the task that was solved, as a .las file.",
}


class LearnFlags:
    """Defines the fields of `Request`, `Settings` and `Roles` as flags, but for those `without`."""

    def __init__(self, command: Command, without: tuple[str, ...] = ()) -> None:
        self.fields = {
            name: command.define(flags.DEFINE_string, name, None, help)
            for name, help in _TEXTS.items()
            if name not in without
        }
        self.fields["ignore"] = command.define(
            flags.DEFINE_list, "ignore", [], "Columns to leave out altogether."
        )
        self.options = {
            option.name: _define(command, option)
            for option in dataclasses.fields(Settings)
            if option.metadata and option.name not in without
        }
        self.choices = ChoiceFlags(command)

    def request(self) -> "Request":
        from dvae.api.learn import Request

        options = {name: flag.value for name, flag in self.options.items() if flag.present}
        return Request(
            **{name: flag.value for name, flag in self.fields.items()},
            roles=self.choices.roles(),
            options={**options, "keep_on_interrupt": True},
        )


def _define(command: Command, option: dataclasses.Field[Any]) -> Any:
    about = option.metadata
    return command.define(
        getattr(flags, f"DEFINE_{about['kind']}"),
        option.name,
        [] if about["kind"] == "list" else option.default,
        *([list(about["choices"])] if "choices" in about else []),
        about["help"],
        short_name=about.get("short"),
    )
