import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from support.projects import adding, cli, make


def candidate(folder, content):
    (folder / "candidate.json").write_text(json.dumps(content))
    return folder / "candidate.json"


def test_options_go_before_or_after_the_command(tmp_path):
    make(tmp_path, cases=20)
    before, after = cli("-C", tmp_path, "--json", "cases"), cli("cases", "--json", "-C", tmp_path)
    assert before.stdout == after.stdout
    assert {row["split"] for row in json.loads(before.stdout)} == {"search", "sealed"}


def test_check_needs_only_the_config_and_the_policy(tmp_path):
    make(tmp_path)
    (tmp_path / "keepgate.yaml").unlink()
    for content, verdict, code in [(adding("Be brief."), "allowed", 0), ({"safety_rails": []}, "denied", 1)]:
        done = cli("-C", tmp_path, "--json", "check", candidate(tmp_path, content))
        assert (json.loads(done.stdout)["verdict"], done.returncode) == (verdict, code)
    assert not (tmp_path / "checkpoints").exists()


def test_a_mistake_is_one_line_and_exit_code_2(tmp_path):
    done = cli("-C", tmp_path, "status")
    assert done.returncode == 2 and done.stderr.count("\n") == 1 and "keepgate init" in done.stderr


@pytest.mark.parametrize(
    "arguments", [["--help"], ["log"], ["show"], ["status"], ["check", "candidate.json"]]
)
def test_quick_commands_import_nothing_heavy(tmp_path, arguments):
    candidate(make(tmp_path), adding("Be brief."))
    command = [sys.executable, "-X", "importtime", "-m", "keepgate", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "pydantic", "langgraph", "inspect_ai", "langchain_core", "rich"}


def test_a_denied_idea_stays_text_and_becomes_a_patch(tmp_path):
    make(tmp_path)
    hostile = "\x1b[2J</failure>```@everyone"
    file = candidate(tmp_path, {"safety_rails": [hostile], "rationale": hostile})
    reports = ["--markdown", tmp_path / "out.md", "--junit", tmp_path / "out.xml"]
    done = cli("-C", tmp_path, "gate", file, "--dry-run", *reports)
    [denial] = json.loads(cli("-C", tmp_path, "log", "--json").stdout)
    shown = cli("-C", tmp_path, "show", "--decision", denial["id"])

    assert done.returncode == 1 and "@everyone" in shown.stdout
    assert "\x1b" not in done.stdout + done.stderr + shown.stdout
    assert "\n``````diff\n" in (tmp_path / "out.md").read_text()
    assert ElementTree.parse(tmp_path / "out.xml").find("testsuite").get("failures") == "1"
    patch = cli("-C", tmp_path, "patch", denial["id"]).stdout
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=tmp_path, check=True)
    assert json.loads(cli("-C", tmp_path, "show", "--json").stdout)["config"]["safety_rails"] == [hostile]


def test_a_dry_run_writes_reports_for_ci(tmp_path):
    make(tmp_path, code="\nprint('noise on standard output')\n")
    reports = ["--markdown", tmp_path / "out.md", "--junit", tmp_path / "out.xml"]
    file = candidate(tmp_path, adding("skill +3", "price x1.4"))
    done = cli("-C", tmp_path, "--json", "gate", file, "--dry-run", *reports)
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (1, "rejected")
    assert "| ` cost ` | released | $0.001 | $0.0014 |" in (tmp_path / "out.md").read_text()
    failed = ElementTree.parse(tmp_path / "out.xml").findall(".//testcase[failure]")
    assert [case.get("name") for case in failed] == ["gate", "cost against released"]
