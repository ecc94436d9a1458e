import pytest

from dvae.errors import DvaeError
from dvae.tables.ids import IdMatcher
from dvae.tables.items import ItemTable

IDS = ("faces/Zoë.JPG", "faces/000007.jpg", "a/x.png", "b/x.png", "12", "q.png", "Q.png", "v1.2")
IDS += ("café.jpg", "sub dir/e.jpg", "my photo (1).jpg")


def match(*texts):
    matcher = IdMatcher(ItemTable(IDS, {}))
    return [matcher.match(text, lambda: "row 5") for text in texts][-1]


@pytest.mark.parametrize(
    ("text", "item"),
    [
        ("faces\\Zoë.JPG", "faces/Zoë.JPG"),
        ("C:\\Users\\me\\faces\\zoe\u0308.jpg", "faces/Zoë.JPG"),
        ("./a/x.png", "a/x.png"),
        ("/home/me/b/x", "b/x.png"),
        ("Zoë", "faces/Zoë.JPG"),
        ("7", "faces/000007.jpg"),
        ("12.0", "12"),
        ("12.png", "12"),
        ("Q.png", "Q.png"),
        ("caf%C3%A9.jpg", "café.jpg"),
        ("https://example.org/s/caf%C3%A9.jpg?token=a/b", "café.jpg"),
        ("?d=sub%20dir/e.jpg", "sub dir/e.jpg"),
        ("upload/3/ab12cd34-my_photo_1.jpg", "my photo (1).jpg"),
    ],
)
def test_spellings(text, item):
    assert match(text) == item


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["x.png"], "row 5: 'x.png' could be any of 'a/x.png', 'b/x.png'"),
        (["faces/Zoe.JPG"], "row 5.*nearest is 'faces/Zoë.JPG'"),
        (["a/x.jpg"], "nearest is 'a/x.png'"),
        (["c/x.png"], "is not an id"),
        (["v1"], "is not an id"),
        (["120"], "is not an id"),
        (["q.png", "retouched/q.png"], "would both be 'q.png'"),
        (["retouched/q.png", "q.png"], "would both be 'q.png'"),
        (["my_photo_1.jpg"], "is not an id"),
        (["cats/q.png", "dogs/q.png"], "would both be 'q.png'"),
    ],
)
def test_refusals(texts, message):
    with pytest.raises(DvaeError, match=message):
        match(*texts)
