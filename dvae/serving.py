"""What dvae's pages share: a guarded Flask application, and a server for it in the background."""

import contextlib
import gc
import logging
import mimetypes
import os
import socket
import threading
from collections.abc import Iterator
from typing import Any

import flask
import waitress
from flask import request
from threadpoolctl import threadpool_limits
from werkzeug.exceptions import HTTPException

from dvae.errors import DvaeError

LOOPBACK = "127.0.0.1"
MAX_CONNECTIONS = 900  # Under the usual limit of 1,024 open files.

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def new_app(package: str, max_request_bytes: int, **options: Any) -> flask.Flask:
    """With the templates of a package. Refusals are JSON, and no other site may use its replies."""
    mimetypes.add_type("text/javascript", ".js")  # Windows's registry may call it plain text.
    app = flask.Flask(package, **options)
    app.config["MAX_CONTENT_LENGTH"] = max_request_bytes

    @app.after_request
    def protect(response: flask.Response) -> flask.Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> Any:
        return {"error": error.description}, error.code

    return app


def only_this_machine(app: flask.Flask, port: int, page: str = "/") -> None:
    """Answers only as 127.0.0.1 or localhost on this port, and only to its own `page`."""
    hosts = {name + f":{port}" * (port != 80) for name in (LOOPBACK, "localhost")}

    @app.before_request
    def refuse_strangers() -> None:
        host = request.headers.get("Host", "").lower()
        own = f"http://{host}"
        # A browser sends no Origin for an image or a link. Only the page itself may be linked to.
        site = "none" if request.path == page else request.headers.get("Sec-Fetch-Site", "none")
        if host not in hosts or request.headers.get("Origin", own) != own:
            flask.abort(403, f"Another host or origin is refused. Open http://{LOOPBACK}:{port}/.")
        if site not in ("none", "same-origin"):
            flask.abort(403, f"Another site is refused. Open http://{LOOPBACK}:{port}/.")


def listening(port: int, host: str = LOOPBACK, flag: str = "port") -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        remedy = "" if host == LOOPBACK else ", and check --host"
        raise DvaeError(
            f"Cannot listen on port {port} ({cause}). Choose another with --{flag}, or any free "
            f"one with --{flag}=0{remedy}."
        ) from error


@contextlib.contextmanager
def in_background(
    app: flask.Flask, listener: socket.socket, max_body_bytes: int = 1 << 20
) -> Iterator[None]:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # Thumbnails do queue.
    channels: dict[int, waitress.wasyncore.dispatcher] = {}
    server = waitress.create_server(
        app,
        channels,
        sockets=[listener],
        threads=8,
        connection_limit=MAX_CONNECTIONS,
        asyncore_use_poll=True,
        max_request_body_size=max_body_bytes,
        max_request_header_size=1 << 15,
    )
    thread = threading.Thread(target=server.run, daemon=True)
    # The matrices are small, and on a busy machine BLAS's threads only wait for each other.
    with threadpool_limits(1, "blas"):
        gc.freeze()  # A full collection, through all that JAX has loaded, would hold up a click.
        thread.start()
        try:
            yield
        finally:
            server.task_dispatcher.shutdown()
            server.trigger.pull_trigger(lambda: waitress.wasyncore.close_all(channels))
            thread.join(5)
            gc.unfreeze()
