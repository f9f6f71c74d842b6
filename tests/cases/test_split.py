import itertools
import json
import subprocess
import sys

import pytest

from keepgate.cases import load_cases
from keepgate.cases.identity import key_of, normalise, split_of

MANY = [{"input": f"message {number}", "target": "a"} for number in range(3000)]


@pytest.fixture
def load(tmp_path):
    def load(rows, **options):
        (tmp_path / "a.json").write_text(json.dumps(rows))
        return load_cases([tmp_path / "a.json"], **options)

    return load


@pytest.mark.parametrize(
    "text",
    [" IT'S  a\ncafé ", "it's a cafe\u0301", "it’s\u00a0a\u200b café", "ｉｔ's a CAFÉ"],
)
def test_spellings_of_one_input_share_a_key(text):
    assert normalise(text) == "it's a café"
    assert key_of(text) == key_of("it's a café") != key_of("it's a cafe")


def test_keys_never_change():
    # The start of SHA-256("abc"), from FIPS 180.
    assert key_of("ABC") == "ba7816bf8f01cfea"
    assert split_of("ba7816bf8f01cfea") == "sealed"


def test_two_in_five_are_sealed(load):
    cases = load(MANY)
    assert len(cases.search) + len(cases.sealed) == 3000
    assert len(cases.sealed) / 3000 == pytest.approx(0.4, abs=0.03)


def test_adding_reordering_and_relabelling_move_no_case(load):
    before = load(MANY[:500])
    after = load([{**row, "target": "b"} for row in reversed(MANY)])
    assert {(case.key, case.split) for case in before.rows} < {(case.key, case.split) for case in after.rows}


def test_the_digest_follows_content_only(load):
    rows = MANY[:50]
    cases = load(rows)
    assert load(rows[::-1], seen=[cases.sealed[0].key]).digest == cases.digest
    for change in ({"target": "b"}, {"must_pass": True}, {"domain": "d"}, {"context": "c"}, {"relevant": []}):
        assert load([rows[0] | change, *rows[1:]]).digest != cases.digest


def test_seen_cases_are_searched_and_neighbours_left_out(load):
    seen, neighbour, *others = load(MANY[:50]).sealed
    cases = load(MANY[:50], seen=[seen.key], without=[neighbour.key])
    assert list(cases.sealed) == others
    assert seen.key in {case.key for case in cases.search}
    assert neighbour.key not in {case.key for case in cases.rows + cases.search}


@pytest.mark.parametrize(
    ("rows", "target"),
    [
        ([{"target": "a"}, {"target": "b"}, {"target": "b"}], "b"),
        ([{"target": "b"}, {"target": "a"}], ("a", "b")),
        ([{"target": "a", "must_pass": True}, {"target": "b"}, {"target": "b", "domain": "d"}], "a"),
    ],
)
def test_duplicates_are_one_case_in_any_order(load, rows, target):
    rows = [row | {"input": "Hello" + " " * number, "id": number} for number, row in enumerate(rows)]
    loaded = [load(list(order)) for order in itertools.permutations(rows)]
    ((case,),) = {cases.search + cases.sealed for cases in loaded}
    assert case.target == target
    assert case.must_pass == any("must_pass" in row for row in rows)
    assert (case.domain == "d") == any("domain" in row for row in rows)
    assert len(loaded[0].rows) == len(rows)


def test_files_that_share_ids_keep_their_own_cases(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(f"id,text,label\n0,{name},x\n1,both,x\n")
    cases = load_cases([tmp_path / "a.csv", tmp_path / "b.csv"])
    assert sorted(case.input for case in cases.search + cases.sealed) == ["a", "b", "both"]


def test_importing_loads_no_library():
    code = "import sys, keepgate.cases; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split()
    assert "keepgate.cases" in loaded
    assert not {"numpy", "pydantic", "python_calamine", "inspect_ai", "langchain_core", "rich"} & set(loaded)
