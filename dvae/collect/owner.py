"""The owner's view of a study: progress, doubtful participants, results and export."""

import io
import logging
import statistics
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import flask

from dvae.answers.study import Design, Participant, answers_table
from dvae.api.outputs import FIGURES, REPORT, RULES
from dvae.collect.participants import RECRUITERS_IDS
from dvae.collect.study import Study
from dvae.concepts.encode import Encoded
from dvae.errors import DvaeError
from dvae.learning.carelessness import careless_people
from dvae.serving import new_app, only_this_machine
from dvae.tables.items import ItemTable
from dvae.tables.read_judgements import read_judgements
from dvae.tables.write import csv_bytes

logger = logging.getLogger(__name__)

_HASTY_MILLISECONDS, _FEWEST_TIMED = 400, 8
_PERSONAL_IDS = ("PROLIFIC_PID", "workerId", "participant")


class Summary(NamedTuple):
    """One participant. Of their `repeats`, so many got about the same answer as before."""

    person: str
    joined: str
    answers: int
    finished: bool
    code: str
    repeats: int
    consistent: int
    median_milliseconds: int | None
    doubts: str


def summaries(design: Design, everyone: Sequence[Participant], items: ItemTable) -> list[Summary]:
    careless, found = _careless(design, everyone, items), []
    ids = Counter(pair for own in everyone for pair in _personal_ids(own))
    for own in everyone:
        times = [trial.milliseconds or 0 for trial in own.trials]
        median = round(statistics.median(times)) if times else None
        doubts = [careless[own.name]] if own.name in careless else []
        if len(times) >= _FEWEST_TIMED and (median or 0) < _HASTY_MILLISECONDS:
            doubts.append("answers very fast")
        if any(ids[pair] > 1 for pair in _personal_ids(own)):
            doubts.append("shares an id with another")
        again = [
            (t.answer, own.trials[t.repeats].answer) for t in own.trials if t.repeats is not None
        ]
        # A repeated pair has its sides swapped.
        same = sum(
            a != b if design.ask == "pairs" else abs(int(a or 0) - int(b or 0)) <= 1
            for a, b in again
        )
        progress = len(times), len(times) >= design.length
        found.append(
            Summary(
                own.name,
                own.joined,
                *progress,
                own.code,
                len(again),
                same,
                median,
                "; ".join(doubts),
            )
        )
    return found


def _personal_ids(person: Participant) -> list[tuple[str, str]]:
    return [pair for pair in person.recruited.items() if pair[0] in _PERSONAL_IDS and pair[1]]


def _careless(design: Design, everyone: Sequence[Participant], items: ItemTable) -> dict[str, str]:
    try:
        judged = read_judgements(answers_table(design, everyone), items, skip_unknown=True)
    except DvaeError:  # There are no answers yet that tell one image from another.
        return {}
    return careless_people(judged)


def owner_app(study: Study, encoded: Encoded, link: str, secret: str, port: int) -> flask.Flask:
    """It answers only on this machine, behind a secret that is not the participants'."""
    app, learning = new_app("dvae.collect", 0, static_folder=None), threading.Lock()
    only_this_machine(app, port, f"/{secret}/")

    def staying() -> list[Participant]:
        return [own for own in study.participants() if not own.withdrawn]

    @app.get(f"/{secret}/")
    def progress() -> str:
        everyone = staying()
        return flask.render_template(
            "owner.html",
            design=study.design,
            link=link,
            people=list(
                zip(summaries(study.design, everyone, encoded.items), everyone, strict=True)
            ),
            withdrawn=len(study.participants()) - len(everyone),
        )

    @app.get(f"/{secret}/participant.css")
    def style() -> flask.Response:
        return flask.send_from_directory("static", "participant.css")

    @app.get(f"/{secret}/answers.csv")
    def answers() -> flask.Response:
        everyone = staying()
        table = answers_table(study.design, everyone)
        trials = [trial for own in everyone for trial in own.trials]
        table["response_time_ms"] = [trial.milliseconds for trial in trials]
        table["timestamp"] = [trial.time for trial in trials]
        return _csv("answers.csv", list(table), zip(*table.values(), strict=True))

    @app.get(f"/{secret}/participants.csv")
    def participants() -> flask.Response:
        everyone = staying()
        rows = zip(summaries(study.design, everyone, encoded.items), everyone, strict=True)
        return _csv(
            "participants.csv",
            [*Summary._fields, *RECRUITERS_IDS],
            ((*summary, *map(own.recruited.get, RECRUITERS_IDS)) for summary, own in rows),
        )

    @app.get(f"/{secret}/results")
    def results() -> flask.Response:
        """Another process learns, so that no participant waits for it."""
        if not any(own.trials for own in study.participants()):
            return flask.Response("Nobody has answered yet.", 409, mimetype="text/plain")
        command = [sys.executable, "-m", "experiments.explain", f"--workdir={encoded.folder}"]
        with learning, tempfile.TemporaryDirectory() as temporary:  # The run's own result stays.
            files = {"report": REPORT, "out": RULES, "json": FIGURES}
            command += [f"--{flag}={Path(temporary, name)}" for flag, name in files.items()]
            ended = subprocess.run(command, capture_output=True, text=True, check=False)
            if ended.returncode:
                return flask.Response(ended.stderr, 409, mimetype="text/plain")
            for line in ended.stderr.splitlines():
                if line.startswith("warning: "):
                    logger.warning("%s", line.removeprefix("warning: "))
            report = flask.Response(Path(temporary, REPORT).read_bytes())
        report.headers["Content-Security-Policy"] = "frame-ancestors 'none'"  # It has its own.
        return report

    return app


def _csv(name: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> flask.Response:
    file = io.BytesIO(csv_bytes(header, rows))
    return flask.send_file(file, as_attachment=True, download_name=name)
