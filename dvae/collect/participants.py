"""The participants' routes. They need the link's secret, and tell only of the caller."""

import base64
import hmac
import logging
import re
import threading
import time
from collections.abc import Callable
from typing import Any

import flask
from flask import request

from dvae.answers.store import StoreError
from dvae.collect.study import Full, Place, Study
from dvae.serving import new_app

logger = logging.getLogger(__name__)

MAX_REQUEST_BYTES = 4096
# What Prolific and Mechanical Turk add to a study's address, and an id for any other recruiter.
RECRUITERS_IDS = (
    "PROLIFIC_PID",
    "STUDY_ID",
    "SESSION_ID",
    "workerId",
    "assignmentId",
    "hitId",
    "participant",
)
# Requests a second, and at once: of one participant, and of all who have not joined.
OWN_RATE, STRANGERS_RATE = (10, 30), (50, 1000)
_LONGEST_ID, _LONGEST_WAIT = 200, 86_400_000
_TOKEN = re.compile("[0-9a-f]{32}")


class Allowance:
    """A token bucket for each caller."""

    def __init__(self) -> None:
        self._left: dict[str, tuple[float, float]] = {}
        self._lock = threading.Lock()

    def allows(self, caller: str, rate: int, burst: int) -> bool:
        with self._lock:
            now = time.monotonic()
            left, then = self._left.get(caller, (burst, now))
            left = min(burst, left + rate * (now - then))
            self._left[caller] = left - 1 if left >= 1 else left, now
            return left >= 1


def participants_app(study: Study, secret: str, picture: Callable[[str], bytes]) -> flask.Flask:
    """`picture` gives the JPEG of an image's id."""
    app, allowance, design = (
        new_app("dvae.collect", MAX_REQUEST_BYTES, static_folder=None),
        Allowance(),
        study.design,
    )

    @app.before_request
    def admit() -> None:
        given = request.path.split("/")[1].encode(errors="replace")
        if not hmac.compare_digest(given, secret.encode()):
            flask.abort(404, "There is nothing here. Use the whole link that you were given.")

    def token() -> str:
        own = request.headers.get("X-Participant", "")
        if not _TOKEN.fullmatch(own):
            flask.abort(400, "Not a request of this page. Reload it.")
        if request.headers.get("X-Design", design.digest) != design.digest:
            flask.abort(409, "The study has changed. Reload the page.")
        limits = (own, *OWN_RATE) if study.has_joined(own) else ("", *STRANGERS_RATE)
        if not allowance.allows(*limits):
            flask.abort(429, "That was too fast. Wait a moment, and try again.")
        return own

    def seen(place: Place | None) -> dict[str, Any]:
        """Images go as data, so that no address can name a file or be asked for another."""
        if place is None:
            study.check_room()
            return {"stage": "new"}
        person, showing = place
        if person.withdrawn:
            return {"stage": "withdrawn"}
        if showing is None:
            return {"stage": "done", "code": person.code, "return_url": design.return_url}
        images = [base64.b64encode(picture(item)).decode() for item in showing.images]
        return {"stage": "asking", "number": len(person.trials), "images": images}

    @app.get(f"/{secret}/")
    def page() -> str:
        return flask.render_template(
            "participant.html", design=design, ids=" ".join(RECRUITERS_IDS)
        )

    @app.get(f"/{secret}/<any('participant.js', 'participant.css'):name>")
    def static(name: str) -> flask.Response:
        return flask.send_from_directory("static", name)

    @app.get(f"/{secret}/state")
    def state() -> Any:
        return seen(study.place(token()))

    @app.post(f"/{secret}/join")
    def join() -> Any:
        own, given = token(), _body()
        recruited = {name: given[name] for name in RECRUITERS_IDS if name in given}
        if not all(
            type(text) is str and text.isprintable() and len(text) <= _LONGEST_ID
            for text in recruited.values()
        ):
            flask.abort(400, "An id in the address is not valid. Use the link that you were given.")
        if design.consent and given.get("consents") is not True:
            flask.abort(400, "Taking part needs your consent.")
        return seen(study.join(own, recruited))

    @app.post(f"/{secret}/answer")
    def answer() -> Any:
        own, given = token(), _body()
        number, said, waited = (given.get(name) for name in ("number", "answer", "milliseconds"))
        allowed = ("left", "right") if design.ask == "pairs" else range(1, design.points + 1)
        if (
            {type(number), type(waited)} != {int}
            or type(said) not in (int, str)
            or said not in allowed
        ):
            flask.abort(400, "Not a request of this page. Reload it.")
        return seen(study.answer(own, number, said, min(max(0, waited), _LONGEST_WAIT)))

    @app.post(f"/{secret}/withdraw")
    def withdraw() -> Any:
        return seen(study.withdraw(token()))

    @app.errorhandler(Full)
    def full(error: Full) -> Any:
        return {"error": str(error)}, 403

    @app.errorhandler(StoreError)
    def unsaved(error: StoreError) -> Any:
        logger.error("%s", error)
        return {"error": "That could not be saved. Try again in a minute."}, 503

    return app


def _body() -> Any:
    try:
        given = request.get_json()
    except RecursionError:
        given = None
    return given if isinstance(given, dict) else flask.abort(400, "Not a request of this page.")
