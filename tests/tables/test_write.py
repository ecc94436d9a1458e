import csv

from hypothesis import example, given, settings
from hypothesis import strategies as st

from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable
from dvae.tables.read import read_items
from dvae.tables.read_judgements import read_choices
from dvae.tables.write import write_choices, write_items, write_table

AWKWARD = ["=1+1", "@a", "+x", "-", "'", "'=x", "'90s", " a", "a\n", "NA", "1,5", "Total", "(kg)"]
AWKWARD += [
    "007",
    "5 kg",
    "a;=b",
    '"',
    "e\u0301",
    "\t=x",
    "inf",
    "id",
    "```",
    "\0",
    "?",
    "-3",
    "12",
]
TEXT = st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8"), min_size=1).map("x".__add__)


@settings(max_examples=200)
@given(st.dictionaries(TEXT, st.none() | TEXT, min_size=1, max_size=5), TEXT, st.booleans())
@example({"a": "1", "Total": "2"}, "n", False)
@example({"id": "n", "b": "2"}, "n", False)
def test_cells_read_back_unchanged_and_are_never_formulas(tmp_path_factory, rows, name, tabs):
    path = tmp_path_factory.getbasetemp() / ("items.tsv" if tabs else "items.csv")
    table = ItemTable(tuple(rows), {"n" if name == "id" else name: tuple(rows.values())})
    write_items(path, table)
    assert read_items(path) == table
    with path.open(newline="", encoding="utf-8") as stream:
        cells = [
            cell for row in csv.reader(stream, delimiter="\t" if tabs else ",") for cell in row
        ]
    assert {cell for cell in cells if cell.startswith(tuple("=+-@\t\r"))} <= {"-3"}


def test_ordinary_cells_are_written_plainly(tmp_path):
    write_table(tmp_path / "t.csv", ["id", "a", "b"], [["007", -1.5, None], ["a b", "none", 2]])
    assert (tmp_path / "t.csv").read_text() == "id,a,b\n007,-1.5,\na b,none,2\n"


def test_choices_read_back_unchanged(tmp_path):
    choices = [Choice("=a", "b", 3, False, "ann", 2), Choice("b", "=a", 1, True, "@bob", 3)]
    write_choices(tmp_path / "pairs.csv", choices)
    assert read_choices(tmp_path / "pairs.csv", ItemTable(("=a", "b"), {}), by="group") == choices
