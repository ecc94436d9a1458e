import contextlib
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dvae.errors import DvaeError
from dvae.tables import limits
from dvae.tables.items import ItemTable
from dvae.tables.read import join_items, read_items, read_labels

CLEAN = "id,colour,price\n007,café,12.5\n8,red,1250.75\n9,,3\n"
TABLE = ItemTable(
    ("007", "8", "9"), {"colour": ("café", "red", None), "price": ("12.5", "1250.75", "3")}
)
VARIANTS = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "windows code page": CLEAN.encode("cp1252"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "unmarked utf-16": CLEAN.encode("utf-16-le"),
    "separate accents": CLEAN.replace("é", "e\u0301"),
    "german": "ID;colour;price\n007;café;12,5\n8;red;1.250,75\n9;;3\n",
    "french": "id;colour;price\n007;café;12,50 €\n8;red;1\u202f250,75 €\n9;;3 €\n",
    "dollars": 'id,colour,price\n007,café,$12.50\n8,red,"$1,250.75"\n9,NA,$3.00\n',
    "exponents": CLEAN.replace("12.5", "1.25E+01"),
    "padded": 'id , colour , price \n007 , "café" , 12.5\n8, red, 1250.75\n9, , 3\n',
    "declared": "sep=;\n" + CLEAN.replace(",", ";"),
    "titles": "My chairs\nExported,2024-01-01,by me\n\n" + CLEAN,
    "units and totals": CLEAN.replace("price\n", "price\n,,(EUR)\n") + "Total,,1266.25\n",
    "notes below": CLEAN + "\nSource: my survey\nPrices of 2024\n",
    "blank rows and columns": CLEAN.replace("\n", ",,\n,,,,\n"),
    "fenced": f"```csv\n{CLEAN}```\n",
    "joined files": CLEAN.replace("8,", "id,colour,price\n8,"),
    "repeated row": CLEAN + "8,red,1250.75\n",
    "pandas": ",id,colour,price\n0,007,café,12.5\n1,8,red,1250.75\n2,9,,3.0\n",
    "r": '"colour" "price"\n"007" "café" 12.5\n"8" "red" 1250.75\n"9" NA 3\n',
    "markdown": "|id|colour|price|\n|---|---|---|\n|007|café|12.5|\n|8|red|1250.75|\n|9||3|\n",
}


@pytest.mark.parametrize("name", VARIANTS)
def test_ordinary_variants_give_the_clean_table(saved, name):
    assert read_items(saved(VARIANTS[name])) == TABLE


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("id,a\n", "no rows"),
        ("file,name\n1,2\n", "holds the ids"),
        ("id,a,a\n1,2,3\n", "two columns are called 'a'"),
        ("id,a\n1,2\n2,1,5\n", "row 3: '5' stands in column 3"),
        ("id,a\n1,x\n1,y\n", "row 3: '1' has a 'y' here, but 'x' in row 2"),
        ("id,a\n1,x\n,y\n", "row 3, column 'id': the id is empty"),
        ('id,a\n1,"x\n2,y\n', "row 2: a quotation mark"),
        ('id,a\n1,"1,250"\n2,3\n', "row 2, column 'a'.*may be 1250 or 1.25"),
        ("id;a\n1;1.250\n2;3\n", "may be 1.25 or 1250"),
        ("id;a\n1;1,5\n2;2.5\n", "decimal comma"),
        ("id,a\n1,é\n2,".encode() + b"\xe9\n", "line 3.*mixes encodings"),
        ('[{"id": 1},\n{"id" 2}]', "line 2: not valid JSON"),
        ('{"id": {"0": 1}}', "list of records"),
        (b"PAR1\x15....", "Parquet file is damaged"),
        ("<html>", "XML or HTML"),
        (b"\xd0\xcf\x11\xe0....", "old .xls"),
        (b"PK\x03\x04....", "damaged"),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused_with_the_cause(saved, content, message):
    with pytest.raises(DvaeError, match=message):
        read_items(saved(content))


def test_other_cells_settle_a_doubtful_number(saved):
    assert read_items(saved("id;a;b\n1;1.250;0,5\n")).columns["a"] == ("1250",)
    assert read_items(saved("id;a;b\n1;1,250;0,5\n")).columns["a"] == ("1.25",)
    assert read_items(saved('id,a,b\n1,"1,250",0.5\n')).columns["a"] == ("1250",)
    assert read_items(saved('id,a,b\n1,1.250,"1,2"\n')).columns["a"] == ("1.25",)


def test_names_codes_and_large_numbers_are_kept(saved):
    table = read_items(saved("id,cap-shape,Not,2nd\n1.0,01,None,3000000000\n1,02,x,1e30\n"))
    assert table.ids == ("1.0", "1")
    assert table.columns == {
        "cap-shape": ("01", "02"),
        "Not": ("None", "x"),
        "2nd": ("3000000000", "1" + "0" * 30),
    }


def test_a_cell_that_says_id_is_not_the_header(saved):
    table = read_items(saved("name,state,size\nBend,OR,99\nBoise,ID,235\n"))
    assert table.columns["state"] == ("OR", "ID")


def test_a_list_of_ids_with_spaces_is_one_column(saved):
    assert read_items(saved("id\nmy a.png\nmy b.png\n")).ids == ("my a.png", "my b.png")


@pytest.mark.parametrize(
    ("cells", "warning"),
    [("1 2 3 about4", "'about4' is not a number"), ("red Red", "count as different values")],
)
def test_likely_slips_are_pointed_out(saved, caplog, cells, warning):
    rows = "".join(f"{i},{cell}\n" for i, cell in enumerate(cells.split()))
    assert read_items(saved("id,a\n" + rows)).columns["a"] == tuple(cells.split())
    assert warning in caplog.text


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    path = tmp_path / "book.xlsx"
    rows = [["Chairs"], [], ["id", "colour", "price"], [7, "red", 0.1 + 0.2], [8, None, 3.0]]
    book = workbook(path, notes=[["Read me"]], data=rows)
    book["data"]["A4"].number_format = "000"
    book["data"].merge_cells("B4:B5")
    book.save(path)
    expected = ItemTable(("007", "8"), {"colour": ("red", "red"), "price": ("0.3", "3")})
    assert read_items(path) == expected


def test_one_of_several_sheets_must_be_named(tmp_path):
    path = tmp_path / "book.xlsx"
    workbook(path, old=[["id"], ["a"]], new=[["id"], ["b"]])
    with pytest.raises(DvaeError, match="'old', 'new' could each be"):
        read_items(path)
    assert read_items(f"{path}#new").ids == ("b",)


def test_a_formula_without_a_result_is_not_taken_for_an_empty_cell(tmp_path):
    workbook(tmp_path / "book.xlsx", data=[["id", "a"], [1, "=1+1"]])
    with pytest.raises(DvaeError, match="cell B2: a formula"):
        read_items(tmp_path / "book.xlsx")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_limits(saved, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(DvaeError, match=r"(larger|more) than"):
        read_items(saved("id,a,b\n" + "".join(f"{i},2,3\n" for i in range(60))))


def test_a_workbook_that_unpacks_to_too_much_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", " " * 20_000)
    with pytest.raises(DvaeError, match="unpacks to more"):
        read_items(tmp_path / "big.xlsx")


PIECES = ["id", ",", ";", "\t", " ", '"', "'", "\n", "\r", "1", ".", "e9", "é", "\0", "|", "Total"]


@given(st.lists(st.sampled_from(PIECES)).map("".join).map(str.encode) | st.binary())
def test_any_file_gives_a_rectangle_or_a_message(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(b"id,a\n" + content)
    with contextlib.suppress(DvaeError):
        table = read_items(path)
        assert all(len(cells) == len(set(table.ids)) for cells in table.columns.values())


IMAGES = ItemTable(("a/1.png", "a/2.png", "b/3.png"), {"z": ("x", "y", "x")})


def test_labels_cover_some_items_in_any_order_with_repeats(saved):
    labels = read_labels(saved("id,f,g\n3,u,\na\\1.png,v,k\n2,,\nb/3.png,u,k\n"), IMAGES)
    assert labels == ItemTable(("b/3.png", "a/1.png"), {"f": ("u", "v"), "g": ("k", "k")})
    with pytest.raises(DvaeError, match=r"row 3: 'b/3.png' has f 'v' here, but 'u' in row 2"):
        read_labels(saved("id,f\n3,u\nb/3.png,v\n"), IMAGES)


def test_labels_may_call_their_ids_id_whatever_the_items_do(saved):
    assert read_labels(saved("id,f\n3,u\n"), IMAGES, id_column="Item ID").ids == ("b/3.png",)


def test_joining(saved, caplog):
    joined = join_items(IMAGES, read_items(saved("id,price\n3.png,5\n1.png,7\n")))
    assert joined == ItemTable(IMAGES.ids, {**IMAGES.columns, "price": ("7", None, "5")})
    assert "no row for 1 of 3 items" in caplog.text
    with pytest.raises(DvaeError, match="column 'z' is also in"):
        join_items(IMAGES, read_items(saved("id,z\n3.png,other\n")))
    with pytest.raises(DvaeError, match=r"row 3: 'b/33.png' is not an id.*nearest is 'b/3.png'"):
        join_items(IMAGES, read_items(saved("id,price\n1,5\nb/33.png,6\n")))


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("größe weiß", "cp1252"),
        *((word, "cp1252") for word in ("it’s", "niño", "crème brûlée")),
        ("żółta łódź", "cp1250"),
        ("стул", "cp1251"),
    ],
)
def test_a_guessed_encoding_is_named_in_a_warning(saved, caplog, word, encoding):
    assert read_items(saved(f"id,a\n1,{word}\n".encode(encoding))).columns["a"] == (word,)
    assert f"which gives {word!r}" in caplog.text
    assert "--encoding" in caplog.text


@pytest.mark.parametrize("encoding", ["cp1252", "mac_roman", "cp850"])
def test_a_doubtful_guess_is_shown_and_the_flag_settles_it(saved, caplog, encoding):
    path = saved("id,a\n1,naïve\n".encode(encoding))
    (guessed,) = read_items(path).columns["a"]
    assert f"which gives {guessed!r}" in caplog.text
    assert read_items(path, encoding=encoding).columns["a"] == ("naïve",)


def test_a_named_encoding_serves_only_files_that_are_not_unicode(saved, caplog):
    for encoding in ("cp1252", "utf-8", "utf-16"):
        path = saved("id,a\n1,£ or €\n".encode(encoding))
        assert read_items(path, encoding="cp1252").columns["a"] == ("£ or €",)
    assert not caplog.text
    with pytest.raises(DvaeError, match="not an encoding"):
        read_items(saved(b"id,a\n1,\xe9\n"), encoding="latin-99")


def test_rows_without_ids_are_numbered_and_never_matched_to_numbered_images(saved):
    path = saved("colour,size,ripe\nred,1,yes\n?,2,no\n")
    items = read_items(path)
    assert (items.ids, items.columns["colour"]) == (("row 2", "row 3"), ("red", None))
    assert read_labels(path, items).columns["ripe"] == ("yes", "no")
    with pytest.raises(DvaeError, match="holds the ids"):
        read_labels(path, ItemTable(("1.png", "2.png", "3.png"), {}))


def test_records_and_data_frames_give_the_clean_table(tmp_path):
    frame = TABLE.to_pandas()
    assert frame["price"].sum() == 1266.25
    frame.to_parquet(tmp_path / "indexed.parquet")
    frame.rename_axis(None).to_parquet(tmp_path / "unnamed.parquet")
    frame.reset_index().to_json(tmp_path / "a.json", orient="records", indent=1)
    frame.reset_index().to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    for table in (frame, frame.reset_index(), frame.convert_dtypes(), *tmp_path.iterdir()):
        assert read_items(table) == TABLE
    assert read_labels(frame["colour"], TABLE).ids == ("007", "8")
    assert repr(TABLE) == "<ItemTable of 3 items and 2 columns: colour, price>"
    with pytest.raises(DvaeError, match="a path or a pandas DataFrame, and this is list"):
        read_items([1, 2])
