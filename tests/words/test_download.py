"""Downloads from a stand-in for the hub, which this file serves on 127.0.0.1."""

import contextlib
import hashlib
import json
import os
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from dvae.errors import DvaeError
from dvae.models.words.encoder import Encoder

FLAGS = ["--model=words", "--encoder=made/up", "--data=chairs:count=20", "--workdir=run"]


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        name = self.path.rpartition("/")[2]
        self.server.asked.append(name)
        content = self.server.files.get(name)
        self.send_response(404 if content is None else 200)
        self.send_header("X-Repo-Commit", "a" * 40)
        if content is None:
            self.send_header("X-Error-Code", "EntryNotFound")
        else:
            self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        return name, content or b""

    def do_GET(self):
        name, content = self.do_HEAD()
        if name == "model.safetensors" and self.server.stalls:
            self.wfile.write(content[:1000])
            self.server.stalled.set()
            self.rfile.read(1)  # Until the client has gone.
        else:
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tiny_siglip, tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.files = {path.name: path.read_bytes() for path in tiny_siglip.iterdir()}
    server.asked, server.stalls, server.stalled = [], False, threading.Event()
    server.env = {
        "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
        "HF_HOME": str(tmp_path / "hub"),
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "HF_HUB_OFFLINE": "0",
        "HF_HUB_ETAG_TIMEOUT": "10",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with contextlib.closing(server.socket):
        yield server
        server.shutdown()


def test_naflex_is_refused_before_the_weights_and_the_run_folder(hub, command, tmp_path):
    hub.files["config.json"] = json.dumps({"model_type": "siglip2"}).encode()
    assert "NaFlex" in command("train", *FLAGS, cwd=tmp_path, env=hub.env, ok=False).stderr
    assert "config.json" in hub.asked
    assert "model.safetensors" not in hub.asked
    assert not (tmp_path / "run").exists()


def test_a_folder_that_does_not_exist_is_not_taken_for_a_download(tmp_path):
    with pytest.raises(DvaeError, match="there is no such folder"):
        Encoder(str(tmp_path / "mistyped")).fetch()


@pytest.mark.slow
def test_a_tls_error_gives_its_cause(hub, command, tmp_path):
    env = hub.env | {"HF_ENDPOINT": hub.env["HF_ENDPOINT"].replace("http:", "https:")}
    message = command("train", *FLAGS, cwd=tmp_path, env=env, ok=False).stderr.splitlines()[-1]
    assert "cannot be downloaded ([SSL" in message
    assert "--encoder=FOLDER" in message


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_a_stopped_download_says_that_it_starts_again_and_does(hub, command, tmp_path):
    hub.stalls = True
    # Tests that run in the background would otherwise pass on their deafness to Ctrl-C.
    program = (
        "import runpy, signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "runpy.run_module('experiments.train', run_name='__main__', alter_sys=True)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program, *FLAGS],
        cwd=tmp_path,
        env=os.environ | hub.env | {"PYTHONPATH": str(Path(__file__).parents[2])},
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        assert hub.stalled.wait(120)
        process.send_signal(signal.SIGINT)
        message = process.communicate(timeout=120)[1].splitlines()[-1]
    assert process.returncode == 130
    assert "downloads model.safetensors again" in message
    assert "is kept" not in message
    assert not (tmp_path / "run").exists()

    hub.stalls = False
    command("train", *FLAGS, cwd=tmp_path, env=hub.env)
    assert (tmp_path / "run" / "concepts.json").exists()
