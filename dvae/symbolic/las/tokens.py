"""Cuts a task file into tokens and statements, so that its ASP can be handed to clingo.

Whatever would kill clingo, or would make it skip text in silence, is refused here.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dvae.errors import DvaeError
from dvae.symbolic.las.task import LARGEST, Place

MAX_NESTING = 64
PRAGMA = "%!dvae"

_TOKEN = re.compile(
    rf"""\s*(?:(?P<pragma>{PRAGMA}(?=\())|(?P<block>%\*)|(?P<comment>%[^\n]*)
    |(?P<string>"(?:[^"\\\n\0]|\\[^\n\0])*+")|(?P<number>0[xob][0-9A-Fa-f]+|[0-9]+)
    |(?P<word>\#?[A-Za-z_'][A-Za-z0-9_']*)|(?P<sign>\.\.|:-|:~|[!<>=]=|[!#-~])|(?P<other>\S))""",
    re.VERBOSE,
)
_LONG_STRING = re.compile(r'\s*(?P<string>"(?:[^"\\\0]|\\[^\0])*+")')  # Only a #bias spans lines.
_BLOCK = re.compile(r"%\*|\*%")
_CLOSERS = {"(": ")", "{": "}", "[": "]"}
_CODE = "would run code, which a task file may not do. Remove it."
_REFUSED = {
    "#script": _CODE,
    "#ilasp_script": _CODE,
    "#final_bias": "is FastLAS's dialect, and dvae reads ILASP's. Remove it.",
    "#predict": "is FastLAS's dialect, and dvae reads ILASP's. Remove it.",
    "#modec": "is not supported. List rules with conditions as `length ~ rule.`",
    **dict.fromkeys(
        ("#modem", "#predicate"), "(metarules) is not supported. List the rules as `length ~ rule.`"
    ),
    **dict.fromkeys(
        ("#inject", "#opt", "#optimal_ordering", "#theory", "#edge"), "is not supported. Remove it."
    ),
}


class Source:
    """One file's text."""

    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text.replace("\r\n", "\n").replace("\r", "\n")
        self._starts = [0, *(match.end() for match in re.finditer("\n", self.text))]

    def place(self, offset: int) -> Place:
        line = bisect_right(self._starts, offset)
        return Place(self.name, line, offset - self._starts[line - 1] + 1)


class Token(NamedTuple):
    """Its kind is "word", "number", "string", "sign" or "pragma"."""

    kind: str
    text: str
    offset: int
    source: Source

    @property
    def place(self) -> Place:
        return self.source.place(self.offset)

    def error(self, message: str) -> DvaeError:
        return self.place.error(message)


Tokens = Sequence[Token]


def tokenize(source: Source) -> list[Token]:
    """The tokens of a file, whose brackets are known to match."""
    tokens: list[Token] = []
    opened: list[Token] = []
    position = 0
    while match := _TOKEN.match(source.text, position):
        if match["other"] == '"' and [token.text for token in tokens[-2:]] == ["#bias", "("]:
            match = _LONG_STRING.match(source.text, position) or match
        kind, position = match.lastgroup or "", match.end()
        if kind == "comment":
            continue
        token = Token(kind, match[kind], match.start(kind), source)
        if kind == "block":
            position = _end_of_block(token)
            continue
        if kind == "sign":
            _match_brackets(token, opened)
        elif kind == "number" and len(token.text) > 9 and number(token) is None:
            raise token.error(f"clingo's numbers end at {LARGEST:,}. Scale this one down.")
        elif token.text in _REFUSED:
            raise token.error(f"{token.text} {_REFUSED[token.text]}")
        elif token.text == '"':
            raise token.error('this string does not end on its line. Close it with ".')
        elif kind == "other":
            raise token.error(
                f"the character {token.text!r} (U+{ord(token.text):04X}) cannot stand outside a "
                'string or a comment. Use ASCII, or put the name in "straight quotes".'
            )
        tokens.append(token)
    if opened:
        raise opened[-1].error(f"this {opened[-1].text} is never closed. Add the closing bracket.")
    return tokens


def number(token: Token) -> int | None:
    """The token's value, if it is a number that clingo can hold."""
    try:
        value = int(token.text, 10 if token.text.isdigit() else 0)
    except ValueError:
        return None
    return value if value <= LARGEST else None


def statements(tokens: Tokens) -> Iterator[Tokens]:
    """Each ends with a full stop, or with the [weight] that follows one."""
    start = depth = 0
    for index, token in enumerate(tokens):
        depth += (token.text in _CLOSERS) - (token.text in (")", "}", "]"))
        if depth or token.text not in (".", "]"):
            continue
        if token.text == "]" or index + 1 == len(tokens) or tokens[index + 1].text != "[":
            yield tokens[start : index + 1]
            start = index + 1
    if start < len(tokens):
        raise tokens[start].error("this statement does not end. Add a full stop after it.")


def split(tokens: Tokens) -> list[Tokens]:
    """The parts between the commas that are outside all brackets."""
    parts: list[Tokens] = []
    start = depth = 0
    for index, token in enumerate(tokens):
        depth += (token.text in _CLOSERS) - (token.text in (")", "}", "]"))
        if token.text == "," and not depth:
            if index in (start, len(tokens) - 1):
                raise token.error("nothing stands on one side of this comma. Remove it.")
            parts.append(tokens[start:index])
            start = index + 1
    return [*parts, tokens[start:]] if tokens else []


def inside(tokens: Tokens, opener: str) -> Tokens | None:
    """What one pair of brackets around all the tokens holds, or None if there is no such pair."""
    if not tokens or tokens[0].text != opener:
        return None
    depth = 0
    for token in tokens[:-1]:
        depth += (token.text in _CLOSERS) - (token.text in (")", "}", "]"))
        if not depth:
            return None
    return tokens[1:-1]


def pieces(tokens: Tokens) -> list[str]:
    """Each token's text, after one space if anything came before it in the file."""
    ends = [token.offset + len(token.text) for token in tokens]
    return [
        " " * (end != token.offset) + token.text
        for end, token in zip([-1, *ends], tokens, strict=False)
    ]


def text(tokens: Tokens) -> str:
    return "".join(pieces(tokens)).lstrip()


def _match_brackets(token: Token, opened: list[Token]) -> None:
    if token.text in _CLOSERS:
        opened.append(token)
        if len(opened) > MAX_NESTING:
            raise token.error(f"brackets nest more than {MAX_NESTING} deep. Flatten the term.")
    elif token.text in (")", "}", "]"):
        if not opened:
            raise token.error(f"this {token.text} closes nothing. Remove it.")
        last = opened.pop()
        if _CLOSERS[last.text] != token.text:
            raise token.error(
                f"this {token.text} does not close the {last.text} of line {last.place.line}, "
                f"column {last.place.column}. Add or remove a bracket."
            )


def _end_of_block(start: Token) -> int:
    depth = 0
    for mark in _BLOCK.finditer(start.source.text, start.offset):
        depth += 1 if mark[0] == "%*" else -1
        if not depth:
            return mark.end()
    raise start.error("this comment never ends. Close it with *%, or put a space after the %.")
