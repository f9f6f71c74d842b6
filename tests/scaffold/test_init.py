import json
from collections import Counter
from pathlib import Path

import pytest
import yaml

from keepgate.cases import load_cases
from keepgate.errors import SetupError
from keepgate.firewall import load_policy
from keepgate.models.settings import ModelSettings, RouterSettings
from keepgate.scaffold import copy_example, init

ROOT = Path(__file__).parents[2]


def labelled(**sizes):
    return [{"text": f"{label} {n}", "label": label} for label, size in sizes.items() for n in range(size)]


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def settings(folder):
    return yaml.safe_load((folder / "keepgate.yaml").read_text())


def cases_in(folder):
    return load_cases([folder / settings(folder)["cases"]])


def neighbours_in(folder):
    return load_cases([folder / RouterSettings(**settings(folder)["router"]).neighbours]).rows


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_labelled_cases_make_a_router_with_a_stratified_sample(tmp_path):
    rows = labelled(big=2010, small=1010, rare=2)
    rows += [row | {"text": row["text"].upper()} for row in rows[::2]]
    project = tmp_path / "p"
    created = init(project, write(tmp_path / "a.jsonl", rows), sample=600)
    cases, neighbours = cases_in(project), neighbours_in(project)
    assert settings(project)["target"] == "router"
    assert ModelSettings(**settings(project)["model"]).is_local
    assert Counter(case.target for case in neighbours) == {"big": 10, "small": 10, "rare": 1}
    assert not {case.key for case in neighbours} & {case.key for case in cases.rows}
    counts = Counter(case.target for case in cases.rows)
    assert counts == pytest.approx({"big": 400, "small": 200, "rare": 1}, abs=1)
    assert counts["rare"] == 1
    assert len(cases.sealed) / 600 == pytest.approx(0.4, abs=0.06)
    assert "600 cases, a sample of 3,001" in created.notes[-1]
    assert set(map(Path, created.written)) == set(contents(project))
    assert ["big", "rare", "small"] in [
        sorted(rule["vocabulary"] or ())
        for rule in load_policy(project / "policies/firewall.yaml").room()["permitted"]
    ]


def test_row_order_does_not_change_the_project(tmp_path):
    rows = labelled(a=90, b=60)
    init(tmp_path / "one", write(tmp_path / "a.jsonl", rows), sample=40)
    init(tmp_path / "two", write(tmp_path / "a.jsonl", rows[::-1]), sample=40)
    assert contents(tmp_path / "one") == contents(tmp_path / "two")


def test_must_pass_cases_stay_cases_with_all_their_fields(tmp_path):
    extra = {"id": "01", "domain": "d", "must_pass": True, "relevant": [], "context": "c"}
    source = write(tmp_path / "a.jsonl", [{"text": "help", "label": "007"} | extra, *labelled(a=20, b=20)])
    init(tmp_path, source, sample=5)
    assert load_cases([source]).rows[0] in cases_in(tmp_path).rows
    assert len(neighbours_in(tmp_path)) == 10
    assert settings(tmp_path)["router"]["labels"] == ["007"]


@pytest.mark.parametrize("count", [0, 4, 50])
def test_free_answers_make_a_chat_agent(tmp_path, count):
    source = write(tmp_path / "a.jsonl", [{"ask": f"{n} + 1?", "answer": n + 1} for n in range(count)])
    init(tmp_path, source, columns={"input": "ask"})
    assert settings(tmp_path)["target"] == "chat"
    assert "router" not in settings(tmp_path)
    assert len(cases_in(tmp_path).rows) == count


@pytest.mark.parametrize("from_cases", [True, False])
def test_a_persons_files_are_left_alone(tmp_path, from_cases):
    source = write(tmp_path / "evals/cases.jsonl", labelled(a=20, b=20))
    for name in ("graph.py", "evals/neighbours.jsonl", "langgraph.json", "policies/firewall.yaml"):
        write(tmp_path / name, [{"mine": True}])
    before = contents(tmp_path)
    (tmp_path / ".gitignore").write_bytes(b".env\r\ncaf\xe9")
    created = init(tmp_path, source if from_cases else None)
    assert before.items() <= contents(tmp_path).items()
    assert set(created.kept) == {"langgraph.json", "policies/firewall.yaml"}
    assert cases_in(tmp_path).rows != load_cases([source]).rows
    assert cases_in(tmp_path).rows and neighbours_in(tmp_path)
    ignored = (tmp_path / ".gitignore").read_bytes().splitlines()
    assert ignored[:2] == [b".env", b"caf\xe9"] and ignored.count(b".env") == 1
    assert b"/checkpoints/*" in ignored


@pytest.mark.parametrize("name", ["keepgate.yaml", "agent.yaml", "checkpoints"])
def test_a_refusal_leaves_no_file(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(SetupError, match=name):
        init(tmp_path)
    assert contents(tmp_path) == {Path(name): b"mine"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cases": Path("gone.csv")}, "cannot read"),
        ({"sample": 0}, "sample"),
        ({"base_url": "http://127.0.0.1:1/v1"}, "no name"),
        ({"model": "m", "base_url": "localhost"}, "no web address"),
    ],
)
def test_bad_options_create_nothing(tmp_path, options, message):
    with pytest.raises(SetupError, match=message):
        init(tmp_path / "p", **options)
    assert not (tmp_path / "p").exists()


@pytest.mark.parametrize("from_cases", [True, False])
@pytest.mark.parametrize("name", ["007", "llama3:8b", "a, b: #c \\1"])
def test_the_model_is_written_as_given(tmp_path, from_cases, name):
    source = write(tmp_path / "a.jsonl", labelled(a=9, b=9)) if from_cases else None
    init(tmp_path, source, model=name, base_url="http://127.0.0.1:1/v1")
    assert settings(tmp_path)["model"] == {"name": name, "base_url": "http://127.0.0.1:1/v1"}


def test_the_example_is_the_repositorys_root(tmp_path):
    copy_example(tmp_path)
    names = ["keepgate.yaml", "agent.yaml", "policies/firewall.yaml", "policies/stable_concepts.json"]
    for name in [*names, settings(ROOT)["cases"], settings(ROOT)["router"]["neighbours"]]:
        assert (tmp_path / name).read_text() == (ROOT / name).read_text()
