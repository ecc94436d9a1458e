"""The flags that say what the columns of a file of choices mean."""

import dataclasses
from typing import Any

from absl import flags

from dvae.tables.roles import Roles
from experiments._command import Command


class ChoiceFlags:
    """Defines one flag on `command` for each field of `Roles`."""

    def __init__(self, command: Command) -> None:
        self.holders = {}
        for role in dataclasses.fields(Roles):
            kind: Any = flags.DEFINE_string if role.default is None else flags.DEFINE_list
            if role.name == "where":  # A test may hold a comma.
                kind = flags.DEFINE_multi_string
            default: Any = None if role.default is None else []
            self.holders[role.name] = command.define(
                kind, role.name, default, role.metadata["help"]
            )

    @property
    def encoding(self) -> str | None:
        """The one flag that applies to items and labels too."""
        return self.holders["encoding"].value

    def given(self) -> list[str]:
        """The names of the flags that were given and that make sense only with choices."""
        return [name for name in self.roles() if name != "encoding"]

    def roles(self) -> dict[str, Any]:
        """The keyword arguments for `read_judgements`."""
        return {name: holder.value for name, holder in self.holders.items() if holder.value}
