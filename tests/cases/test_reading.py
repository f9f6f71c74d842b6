import csv
import datetime
import json
import random

import openpyxl
import pytest

from keepgate.cases import fields, load_cases, loading
from keepgate.errors import SetupError

TWO = [("Where is it, then?", "007"), ("Café", "NA")]


@pytest.fixture
def read(tmp_path):
    def read(name, text, columns=None):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_cases([tmp_path / name], columns).rows

    return read


def pairs(rows):
    return [(row.input, row.target) for row in rows]


def workbook(path, *sheets, formats=None):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    for address, code in (formats or {}).items():
        sheet[address].number_format = code
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'input,target\n"Where is it, then?",007\nCafé,NA'),
        ("a.CSV", '\ufeffText,Category\r\n"Where is it, then?",007\r\nCafé,NA\r\n'),
        ("a.csv", " Question ; ANSWER \nWhere is it, then?;007\n\n;\nCafé ; NA\n"),
        ("a.csv", "sep=^\ntext^label\nWhere is it, then?^007\nCafé^NA\n"),
        ("a.csv", '"Q3" cases, final\n\ntext,label,,\n"Where is it, then?",007,,\nCafé,NA\n'),
        ("a.csv", ',text,label\n0, "Where is it, then?", 007\n,text,label\n1,Café,NA\n'),
        ("a.csv", "label|text\r007|Where is it, then?\rNA|Café\r"),
        ("a.csv", "question;answer;category\nWhere is it, then?;007;x\nCafé;NA;y\n"),
        ("a.tsv", "input\ttext\ttarget\nWhere is it, then?\t\t007\nCafé\tx\tNA\n"),
        ("a.jsonl", '{"Text": "Where is it, then?", "label": "007"},\n\n{"input": "Café", "target": "NA"}'),
        ("a.json", json.dumps([{"question": q, "answer": a} for q, a in TWO], indent=2)),
        ("a.json", json.dumps({"name": "x", "data": [{"input": q, "target": [a]} for q, a in TWO]})),
    ],
)
def test_forms_of_one_file_read_the_same(read, name, text):
    assert pairs(read(name, text)) == TWO


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "question,text,label\na,b,c", "a.csv:1: the columns 'question' and 'text' .*columns:"),
        ("a.csv", "text,label,category\na,b,c", "a.csv:1: .* could each be the target"),
        ("a.csv", "input,Input,target\na,b,c", "a.csv:1: .* the same name"),
        ("a.csv", "Title\ntext;verdict\na;b", "a.csv:2: no column holds the target. Found 'text', 'verdict'"),
        ("a.csv", 'text,label\n"a\nb",c\nd,e,f', "a.csv:4: the header has 2 columns and this row has 3"),
        ("a.csv", "text,label,\nd,e,f", "a.csv:2: the header has 2 columns"),
        ("a.csv", "sep=,\ntext,label\nd", "a.csv:3: the header has 2 columns and this row has 1"),
        ("a.csv", 'text,label\na,b\n"c,d\ne,f\n', "a.csv:3: a quote"),
        ("a.csv", 'text,label\n"c,d\n"e",f\n', "a.csv:2: a quote"),
        ("a.csv", "text,label\na, \n", "a.csv:2: the target is empty"),
        ("a.csv", "text,label,must_pass\na,b,maybe", "a.csv:2: must_pass is 'maybe'"),
        ("a.csv", "text,label,relevant\na,b,['x']", "a.csv:2: relevant is"),
        ("a.csv", "text,label\nCafé,b".encode("cp1252"), "a.csv:2: this is not UTF-8"),
        ("a.jsonl", '{"input": "a", "target": "b"}\n{"input": "a"}', "a.jsonl:2: no column holds the target"),
        ("a.jsonl", '{"input": "a", "target": "b"\n{"input": "c"}', "a.jsonl:1: not valid JSON"),
        ("a.jsonl", '\n{"input": "a", "target": "b", "target": "c"}', "a.jsonl:2: the key 'target' appears"),
        ("a.jsonl", '{"input": "\\ud83d", "target": "b"}', "a.jsonl:1: the input holds half"),
        ("a.jsonl", '{"input": {"a": 1}, "target": "b"}', "a.jsonl:1: the input holds an object"),
        ("a.json", '[\n{"input": "a", "target": 1},\n{"input": "b", "target": NaN}]', "a.json:3: the target"),
        ("a.json", '[\n"a"]', "a.json:2: this is not a JSON object"),
        ("a.json", '{"train": [{}], "test": [{}]}', "'train' and 'test' could each hold"),
        pytest.param("a.json", "[" * 100_000, "a.json:1: this is nested too deeply", id="deep"),
        ("a.xlsx", "text,label", "a.xlsx: cannot be read as a workbook"),
        ("a.parquet", "", "a.parquet: is no file of cases"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_line(read, name, text, message):
    with pytest.raises(SetupError, match=message):
        read(name, text)


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.csv", ""), ("a.csv", "text,label\n"), ("a.jsonl", "\n"), ("a.json", '{"cases": []}')],
)
def test_an_empty_file_has_no_cases(read, name, text):
    assert read(name, text) == ()


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SetupError, match=r"gone\.csv: cannot read"):
        load_cases([tmp_path / "gone.csv"])


def test_named_columns_beat_the_usual_ones(read):
    text = "input,Ticket Body,label,category\nno,a,b,c\n"
    (case,) = read("a.csv", text, {"input": "ticket body", "domain": "category"})
    assert (case.input, case.target, case.domain) == ("a", "b", "c")


@pytest.mark.parametrize(
    ("name", "text"), [("a.csv", "text,label\na,b"), ("a.json", '{"text": 1, "label": 2}')]
)
def test_a_mistake_in_columns_is_refused(read, name, text):
    with pytest.raises(SetupError, match="no column is called 'critical'"):
        read(name, text, {"must_pass": "critical"})
    with pytest.raises(SetupError, match="'text', which is no field"):
        read(name, text, {"text": "input"})


def test_optional_fields(read):
    text = "ID,text,label,Domain,Must pass?,relevant,context\n01,a,b,fees,Yes,d1; d2,c\n,e,f,,,,\n,g,h,,0,[],"
    full, bare, none_relevant = read("a.csv", text)
    assert (full.id, full.domain, full.must_pass) == ("01", "fees", True)
    assert (full.relevant, full.context) == (("d1", "d2"), "c")
    assert (bare.id, bare.domain, bare.must_pass, bare.relevant, bare.context) == (
        None,
        None,
        False,
        None,
        None,
    )
    assert none_relevant.relevant == ()


def test_json_numbers_keep_their_spelling(read):
    (case,) = read("a.jsonl", '{"input": 12345678901234567890, "target": [1.10, 0, false], "id": 0}')
    assert (case.input, case.target, case.id) == ("12345678901234567890", ("1.10", "0", "false"), "0")


def test_a_very_long_field_is_read_whole(read):
    text = "word, " * 200_000 + "end"
    assert pairs(read("a.csv", f'text,label\n"{text}",b')) == [(text, "b")]


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (loading, "MAX_ROWS", "a.csv:3: more"),
        (loading, "MAX_BYTES", "larger"),
        (fields, "MAX_FIELD", "longer"),
    ],
)
def test_limits(read, monkeypatch, module, limit, message):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(SetupError, match=message):
        read("a.csv", "text,label\naa,b\nc,d")


@pytest.mark.parametrize("separator", ",;\t|")
def test_awkward_text_survives_a_round_trip(tmp_path, separator):
    rng = random.Random(1)
    rows = [
        tuple("a" + "".join(rng.choices("\",;\t|\n '\\é\u2028=#", k=8)) + "z" for _ in "it")
        for _ in range(300)
    ]
    with (tmp_path / "a.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("text", "label"), *rows])
    assert pairs(load_cases([tmp_path / "a.csv"]).rows) == rows


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        ("007", "@", "007"),
        (7, "General", "7"),
        (7, "000", "007"),
        (-7, "000", "-007"),
        (0.1 + 0.2, "General", "0.3"),
        (1.5, "0.00", "1.50"),
        (0.125, "0%", "13%"),
        (1234567, "#,##0", "1,234,567"),
        (True, "General", "TRUE"),
        (datetime.datetime(2026, 1, 2), "yyyy-mm-dd", "2026-01-02"),
    ],
)
def test_a_workbook_gives_what_a_person_sees(tmp_path, value, code, shown):
    cases = [["Title"], [], [None, "Text", "Label"], [None, "a", value, "a note"]]
    path = workbook(tmp_path / "a.xlsx", [["Read me", "first"]], cases, formats={"C4": code})
    assert pairs(load_cases([path]).rows) == [("a", shown)]


def test_a_workbook_names_the_row_or_the_sheets(tmp_path):
    rows = [[], ["text", "label"], ["a", "b"]]
    with pytest.raises(SetupError, match=r"a\.xlsx:4: the target is empty"):
        load_cases([workbook(tmp_path / "a.xlsx", [*rows, ["c"]])])
    with pytest.raises(SetupError, match="each hold cases"):
        load_cases([workbook(tmp_path / "a.xlsx", rows, rows)])


def test_a_stray_cell_far_away_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["ZZ1000000"] = "x"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(SetupError, match="reaches ZZ1000000"):
        load_cases([tmp_path / "a.xlsx"])


def test_a_cell_merged_down_holds_for_each_row(tmp_path):
    book = openpyxl.Workbook()
    for row in (["text", "label", "must_pass"], ["a", "x", True], ["b", "y"], ["c", "z"]):
        book.active.append(row)
    book.active.merge_cells("C2:C3")
    book.save(tmp_path / "a.xlsx")
    assert [case.must_pass for case in load_cases([tmp_path / "a.xlsx"]).rows] == [True, True, False]
