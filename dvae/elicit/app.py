"""The choosing page's routes."""

import contextlib
import io
from collections.abc import Iterator
from typing import Any

import flask
from flask import request

from dvae.answers.records import Answer, Item, file_stem
from dvae.answers.roster import Gone
from dvae.concepts.names import Naming
from dvae.elicit.desk import Desk, Who
from dvae.elicit.export import everyones_choices, export
from dvae.elicit.views import check_view, concepts_view, people_view, results_view, state_view
from dvae.errors import DvaeError
from dvae.serving import new_app, only_this_machine
from dvae.tables.names import MAX_LENGTH

_MAX_REQUEST_BYTES = 1 << 16
_RATINGS = range(1, 6)


def create_app(desk: Desk, port: int) -> flask.Flask:
    """The WSGI application, which answers only as 127.0.0.1 or localhost on this port."""
    app = new_app("dvae.elicit", _MAX_REQUEST_BYTES)
    only_this_machine(app, port)

    @app.errorhandler(DvaeError)
    def explain(error: DvaeError) -> Any:
        return {"error": str(error), "gone": isinstance(error, Gone)}, 400

    def person() -> Who:
        """The page sends an id once it has one, so that it follows a renaming."""
        return request.args.get("id", type=int) or request.args.get("person", "")

    @app.get("/")
    def page() -> str:
        # Browsers keep images, and another run may later be served at the same address.
        version = desk.catalogue.encoded.images.fingerprint[:16]
        return flask.render_template("page.html", version=version, longest=MAX_LENGTH)

    @app.get("/api/state")
    def state() -> Any:
        return state_view(desk, person())

    @app.post("/api/answer")
    def answer() -> Any:
        with _reading():
            given = Answer.from_json(request.json)
        desk.answer(person(), given)
        return state_view(desk, person())

    @app.post("/api/undo")
    def undo() -> Any:
        with _reading():
            key = request.get_json()["key"]
        desk.undo(person(), key)
        return state_view(desk, person())

    @app.before_request
    def see_new_names() -> None:
        if request.path.startswith("/api/"):
            desk.refresh()

    @app.get("/api/concepts")
    def concepts() -> Any:
        return concepts_view(desk)

    @app.post("/api/concepts")
    def rename() -> Any:
        """Takes only the fields that changed, so that a second tab cannot undo the first."""
        with _reading():
            change = request.get_json()
            concept = change["id"]

        def changed(old: Naming) -> Naming:
            with _reading():
                values = change.get("values", {})
                words = tuple(values.get(str(k), word) for k, word in enumerate(old.values))
                new = Naming(change.get("name", old.name), words, change.get("hidden", old.hidden))
                if {*map(type, (new.name, *words))} != {str} or type(new.hidden) is not bool:
                    raise TypeError("names are text, and hidden is true or false")
            return new

        with _reading():
            desk.names[concept]
        desk.rename(concept, changed)
        return state_view(desk, person())

    @app.post("/api/phrases")
    def add_phrase() -> Any:
        added = desk.add_phrase(_field("phrase", str))
        return state_view(desk, person()) | {"added": added}

    @app.get("/api/check/<concept>")
    def images_to_check(concept: str) -> Any:
        return check_view(desk, concept)

    @app.post("/api/check/<concept>")
    def check(concept: str) -> Any:
        ratings = _field("ratings", dict)
        with _reading():
            if not all(type(rating) is int and rating in _RATINGS for rating in ratings.values()):
                raise ValueError("a rating is a whole number from 1 to 5")
        found = desk.check(concept, person(), ratings)
        return state_view(desk, person()) | {"check": str(found)}

    @app.post("/api/leave_out")
    def leave_out() -> Any:
        concept, out = _field("id", str), _field("out", bool)
        desk.leave_out(person(), concept, out)
        return state_view(desk, person())

    @app.post("/api/people/rename")
    def rename_person() -> Any:
        return {"person": desk.roster.rename(_field("id", int), _field("name", str))}

    @app.post("/api/people/remove")
    def remove_person() -> Any:
        desk.roster.remove(_field("id", int))
        return {}

    @app.post("/api/people/restore")
    def restore_person() -> Any:
        desk.roster.restore(_field("id", int))
        return {}

    @app.get("/api/people")
    def people() -> Any:
        return people_view(desk)

    @app.get("/api/results")
    def results() -> Any:
        return results_view(desk)

    @app.get("/export/everyone")
    def download_all() -> flask.Response:
        file = io.BytesIO(everyones_choices(desk.real_answers()))
        return flask.send_file(file, as_attachment=True, download_name="dvae-choices.csv")

    @app.get("/image")
    def image() -> flask.Response:
        """Ids are looked up among the data set's, and never read as paths."""
        get = request.args.get
        item = Item(get("id", ""), get("concept"), get("value", type=int), get("fingerprint"))
        if not desk.catalogue.knows(item):
            flask.abort(404, "The data set has no such image.")
        content, kind = desk.catalogue.picture(item, "large" in request.args)
        return flask.Response(content, 200, {"Cache-Control": "private, max-age=3600"}, kind)

    @app.get("/export")
    def download() -> flask.Response:
        interview, concepts = desk.interview(person()), desk.concepts
        archive = io.BytesIO(export(interview, concepts))
        name = f"dvae-{file_stem(interview.person)}.zip"
        return flask.send_file(archive, as_attachment=True, download_name=name)

    return app


def _field(name: str, kind: type) -> Any:
    with _reading():
        if type(value := request.get_json()[name]) is not kind:
            raise TypeError(f"{name} must be of type {kind.__name__}")
    return value


@contextlib.contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise DvaeError(f"Not a request of this page ({error!r:.200}). Reload it.") from error
