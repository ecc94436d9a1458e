"""A study's design and its participants' answers, as they are stored."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from dvae.answers.store import Store
from dvae.errors import DvaeError
from dvae.options import Checked, declare

MAX_TEXT = 20_000
_FIXED = ("question", "ask", "length", "points", "low", "high")


@dataclass(frozen=True, kw_only=True)
class Design(Checked):
    """What a study asks, and of how many people."""

    question: str = declare(str, "", "What participants are asked, if not which they prefer.")
    ask: str = declare(
        str, "pairs", "Two images to pick from, or one to rate.", choices=("pairs", "ratings")
    )
    length: int = declare(int, 40, "The answers that each participant gives.", low=1, high=1000)
    points: int = declare(int, 7, "For ratings: the number of points on the scale.", low=2, high=11)
    low: str = declare(str, "Not at all", "For ratings: the words at the low end.")
    high: str = declare(str, "Very much", "For ratings: the words at the high end.")
    consent: str | None = declare(str, None, "A text file that participants must agree to first.")
    completion_code: str | None = declare(
        str, None, "Shown at the end. Default: a code of each participant's own."
    )
    return_url: str | None = declare(str, None, "A link back to the recruiting site, at the end.")
    participants: int = declare(int, 1000, "The most people who may join.", low=1, high=20_000)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, value in vars(self).items():
            if isinstance(value, str) and len(value) > (MAX_TEXT if name == "consent" else 500):
                raise DvaeError(f"--{name} is too long, at {len(value):,} characters. Shorten it.")
        if self.return_url and not self.return_url.lower().startswith(("http://", "https://")):
            raise DvaeError("--return_url must begin with https:// or http://. Give a whole link.")

    @property
    def digest(self) -> str:
        """Tells a page that was loaded before the question or the consent was changed."""
        shown = json.dumps([getattr(self, name) for name in (*_FIXED, "consent")])
        return hashlib.sha256(shown.encode()).hexdigest()[:16]

    @property
    def asked(self) -> str:
        usual = "Which do you prefer?" if self.ask == "pairs" else "How much do you like this?"
        return self.question or usual


class Trial(NamedTuple):
    """One or two images as they were shown, and what was said of them.

    Attributes:
        answer: "left" or "right", or a rating. None until it is given.
        repeats: The number of the earlier trial that this one repeats, if it does.
        milliseconds: From showing to answering, as the browser measured it.
    """

    images: Sequence[str]
    repeats: int | None = None
    answer: str | int | None = None
    milliseconds: int | None = None
    time: str | None = None


class Participant(NamedTuple):
    """`recruited` holds what the recruiting site put in the address."""

    id: int
    joined: str
    recruited: Mapping[str, str]
    code: str
    trials: Sequence[Trial]
    withdrawn: bool = False

    @property
    def name(self) -> str:
        return f"p{self.id}"


def read_design(store: Store) -> tuple[Design, str] | None:
    """The design and the secret of its link, if the run has a study."""
    for (text,) in store.rows("SELECT design FROM study"):
        fields = json.loads(text)
        secret = fields.pop("secret")
        return Design(**fields), secret
    return None


def write_design(store: Store, design: Design, secret: str) -> None:
    """What has been asked cannot change, or answers to two questions would be pooled."""
    known = read_design(store)
    everyone = [own for own in read_participants(store) if not own.withdrawn]
    if known and everyone and known[0].consent != design.consent:
        raise DvaeError(
            "People have joined this run's study, so its consent text cannot change. Leave out "
            "--consent, or give another --workdir for a new study."
        )
    if known and any(own.trials for own in everyone):
        for name in _FIXED:
            if (before := getattr(known[0], name)) != getattr(design, name):
                raise DvaeError(
                    f"This run's study has answers, which were given with --{name}={before!r}. "
                    "Keep that, or give another --workdir for a new study."
                )
    with store.changing() as connection:
        text = json.dumps(asdict(design) | {"secret": secret})
        connection.execute("INSERT OR REPLACE INTO study VALUES (1, ?)", (text,))


def read_participants(store: Store) -> list[Participant]:
    """In the order in which they joined, with the trials that they have answered."""
    trials: dict[int, list[Trial]] = {}
    for person, record in store.rows(
        "SELECT person, record FROM answers JOIN people ON id = person "
        "WHERE token IS NOT NULL ORDER BY answers.rowid"
    ):
        trials.setdefault(person, []).append(Trial(**json.loads(record)))
    found = []
    query = "SELECT id, joined, details, removed FROM people WHERE token IS NOT NULL ORDER BY id"
    for number, joined, text, removed in store.rows(query):
        details, own = json.loads(text), trials.get(number, [])
        about = details.get("recruited", {}), details.get("code", "")
        found.append(Participant(number, joined, *about, own, bool(removed)))
    return found


def answers_table(design: Design, participants: Sequence[Participant]) -> dict[str, list[Any]]:
    """One row an answer, in the columns that `--pairs` reads."""
    names = ("left", "right", "choice") if design.ask == "pairs" else ("id", "rating")
    rows = [(own.name, *trial.images, trial.answer) for own in participants for trial in own.trials]
    return {name: [row[k] for row in rows] for k, name in enumerate(("person", *names))}
