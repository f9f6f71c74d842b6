import json

import openpyxl
import pytest
from support.production import observe
from support.projects import case, cli, make

from keepgate import KeepgateError, Project


def corrected(text, correction="billing", **more):
    return {"input": text, "output": "sales", "correction": correction, **more}


def test_failed_runs_with_a_correction_become_cases_once(tmp_path):
    project = Project(make(tmp_path, cases=5))
    theirs = (tmp_path / "cases.jsonl").read_bytes()
    observe(
        project,
        [
            corrected("Where is my\u2028refund?", "refunds", at="2026-01-02", domain="money", score=0),
            corrected("where is  my refund?", "older", at="2026-01-01"),
            corrected(case(1)["input"].upper()),
            corrected("It was right", score=1),
            corrected("Same answer", "Sales"),
            corrected("My key is sk-" + "aB3d" * 8),
            {"input": "No correction", "output": "sales", "score": 0},
        ],
    )
    planned = project.add_cases(dry_run=True)
    assert (len(planned.added), planned.known, len(project.cases())) == (1, 1, 5)
    assert json.loads(cli("add-cases", "--json", "-C", tmp_path).stdout)["added"][0]["target"] == "refunds"
    assert project.add_cases().added == []
    assert [(new.target, new.domain) for new in project.cases()[5:]] == [("refunds", "money")]
    observe(project, [corrected("Another")])
    assert project.add_cases(since="2999-01-01").added == []
    project.add_cases()
    assert len(project.cases()) == 7
    assert (tmp_path / "cases.jsonl").read_bytes() == theirs


def test_a_workbook_is_only_read_and_settings_keep_their_comments(tmp_path):
    make(tmp_path)
    book = openpyxl.Workbook()
    for row in (["Frage", "Antwort", "Pflicht"], ["Hallo", "gruss", "yes"]):
        book.active.append(row)
    book.save(tmp_path / "cases.xlsx")
    theirs = (tmp_path / "cases.xlsx").read_bytes()
    columns = "columns: {input: Frage, target: Antwort, must_pass: Pflicht}\n"
    (tmp_path / "keepgate.yaml").write_text(f"# Ours.\ntarget: agent:answer\ncases: cases.xlsx\n{columns}")
    project = Project(tmp_path)
    observe(project, [corrected("=1+1", "=2")])
    project.add_cases()
    assert [(one.input, one.target) for one in project.cases()] == [("Hallo", "gruss"), ("=1+1", "=2")]
    assert (tmp_path / "cases.xlsx").read_bytes() == theirs
    assert project.folder.settings.read_text().startswith("# Ours.\n")


def test_cases_do_not_change_under_a_run(tmp_path):
    project = Project(make(tmp_path), queue=False)
    observe(project, [corrected("New")])
    with project.folder.exclusive("run", 0), pytest.raises(KeepgateError, match="under way"):
        project.add_cases()
