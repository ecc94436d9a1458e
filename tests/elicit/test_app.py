import io
import mimetypes

import numpy as np
import pytest
from PIL import Image

from dvae.concepts.stored import read_concepts
from dvae.elicit.app import create_app
from dvae.elicit.desk import Desk
from dvae.elicit.server import serving
from dvae.errors import DvaeError
from dvae.serving import listening
from tests.elicit.conftest import answer_counts

HOME = "http://localhost:8123"


@pytest.fixture
def client(desk):
    app = create_app(desk, 8123)
    app.config["SERVER_NAME"] = "localhost:8123"
    return app.test_client()


def reply(client, key, person=""):
    question = client.get("/api/state", query_string={"person": person}).json["question"]
    return {**question, "key": key, "choice": "left"}


def test_people_keep_their_own_answers_and_undo_brings_the_pair_back(client, catalogue, run):
    first = reply(client, "1", "Ada")
    client.post("/api/answer?person=Ada", json=first)
    client.post("/api/answer?person=../Bo", json=reply(client, "1", "../Bo"))
    assert answer_counts(Desk(catalogue, run)) == {"../Bo": 1, "Ada": 1}
    state = client.post("/api/undo?person=Ada", json={"key": "1"}).json
    assert state["question"].items() <= first.items()
    assert answer_counts(Desk(catalogue, run)) == {"../Bo": 1, "Ada": 0}


def test_a_tab_that_is_behind_loses_nothing(client):
    behind = reply(client, "behind")
    for key in "ab":
        client.post("/api/answer", json=reply(client, key))
    assert [client.post("/api/answer", json=behind).json["count"] for _ in range(2)] == [3, 3]
    client.post("/api/concepts", json={"id": "c01", "values": {"0": "low"}})
    client.post("/api/concepts", json={"id": "c01", "name": "back"})
    card = next(card for card in client.get("/api/concepts").json if card["id"] == "c01")
    assert (card["name"], card["values"]) == ("back", ["low", "1"])


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test:8123"},
        {"Host": "localhost:8124"},
        {"Origin": "http://example.test"},
        {"Origin": "http://localhost:8124"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_hosts_and_origins_are_refused(client, desk, headers):
    answer = reply(client, "1")
    assert client.post("/api/answer", json=answer, headers=headers).status_code == 403
    for path in ("/api/state", "/image?id=0", "/export", "/static/page.js"):
        assert client.get(path, headers=headers).status_code == 403
    assert answer_counts(desk) == {}
    assert client.post("/api/answer", json=answer, headers={"Origin": HOME}).status_code == 200


def test_only_the_data_sets_images_are_served(client, catalogue, run):
    served = Image.open(io.BytesIO(client.get("/image?id=7").data))
    assert (np.asarray(served) == catalogue.encoded.images.images[7]).all()
    large = Image.open(io.BytesIO(client.get("/image?id=7&large").data))
    assert large.size == (384, 384)
    assert np.abs(np.asarray(large.reduce(12), float) - np.asarray(served)).mean() < 5
    redrawn = f"7&fingerprint={catalogue.encoded.fingerprint}&concept=c01"
    assert client.get(f"/image?id={redrawn}&value=1").status_code == 200
    for name in ("300", "-1", "../config.json", run / "config.json", redrawn, f"{redrawn}&value=2"):
        assert client.get(f"/image?id={name}").status_code == 404


def test_bad_requests_get_a_message_and_change_nothing(client, run):
    good = reply(client, "1")
    faults = [{"choice": "up"}, {"left": good["right"]}, {"left": {"id": "x"}}, {"left": {"id": 1}}]
    faults += [{"kind": "generated"}, {"key": None}]
    bad = [("/api/answer", good | fault) for fault in faults]
    bad += [(f"/api/{route}", []) for route in ("answer", "undo", "concepts")]
    bad += [("/api/concepts", {"id": "c01", "name": name}) for name in (1, "c02", "x" * 61)]
    for path, body in bad:
        response = client.post(path, json=body)
        assert (response.status_code, bool(response.json["error"])) == (400, True), body
    assert "nothing to export" in client.get("/export").json["error"]
    assert not (run / "answers").exists()
    assert [c.unnamed() for c in read_concepts(run)] == read_concepts(run)


def test_a_busy_port_a_second_server_and_a_wrong_folder_are_explained(run):
    with listening(0) as taken, pytest.raises(DvaeError, match="--port=0"):
        serving(run, taken.getsockname()[1]).__enter__()
    with serving(run), pytest.raises(DvaeError, match="another process"):
        serving(run).__enter__()
    with pytest.raises(DvaeError):
        serving(run / "mistyped").__enter__()
    assert not (run / "mistyped").exists()


def test_the_script_is_served_as_one_whatever_the_system_calls_it(desk):
    mimetypes.add_type("text/plain", ".js")
    script = create_app(desk, 8123).test_client().get(f"{HOME}/static/page.js", buffered=True)
    assert script.mimetype == "text/javascript"


def test_ratings_check_a_name_and_are_kept_as_a_table(client, catalogue, run):
    assert "no name" in client.get("/api/check/c01").json["error"]
    client.post("/api/concepts", json={"id": "c01", "name": "tall", "values": {}})

    def standing():
        return next(c["standing"] for c in client.get("/api/concepts").json if c["id"] == "c01")

    assert standing() == "not checked by people"
    ids = [item["id"] for item in client.get("/api/check/c01").json["items"]]
    classes = catalogue.readings["c01"].classes
    ratings = {item: 1 + 4 * int(classes[catalogue.ids.index(item)] > 0) for item in ids}
    for bad in (ratings | {ids[0]: 9}, ratings | {"elsewhere": 1}, [1]):
        assert client.post("/api/check/c01", json={"ratings": bad}).status_code == 400
    assert not (run / "checks").exists()
    said = client.post("/api/check/c01?person=Ada", json={"ratings": ratings}).json["check"]
    assert "ratings of 24 images" in said
    assert standing() == "checked by people"
    (saved,) = (run / "checks").iterdir()
    assert saved.read_text().splitlines()[1:] == [
        f"{k},{v},Ada" for k, v in sorted(ratings.items())
    ]
