"""One candidate through the real graph, worker, inspect_ai and trace."""

import sqlite3

import pytest
from inspect_ai.log import read_eval_log
from support.projects import PROMPT, adding, calls, case, make, write_cases

from keepgate import KeepgateError, Project, SetupError, live


def events(project, kind):
    with project.folder.trace() as trace:
        return list(trace.events(kind))


def test_a_gain_is_released_with_its_evidence(tmp_path):
    project = Project(make(tmp_path))
    first = project.show().version
    result = project.gate(adding("skill +30") | {"rationale": "Try harder."})

    assert result.verdict == "released" and result.calls == len(calls(tmp_path))
    text = project.folder.agent.read_text()
    assert "  skill +30\n" in text and "# The agent." in text and "# How deep." in text
    assert live(tmp_path).version == result.version != first
    shown = project.show()
    assert shown.decision.details["rationale"] == "Try harder."
    assert "max_diff_lines: 8" in project.policy(shown.decision.policy_hash)
    assert 0 < result.evidence["gain"]["low"] < 0.3 < result.evidence["gain"]["high"]
    sealed = {row.input.split()[1] for row in project.cases() if row.split == "sealed"}
    assert {line.split()[0] for line in calls(tmp_path)} < sealed
    log = read_eval_log(str(project.folder.logs / result.evidence["log"]))
    scores = {score.name: score.metrics["mean"].value for score in log.results.scores}
    assert log.status == "success" and scores["candidate"] > scores["released"]

    assert project.revert(who="Ada").details["who"] == "Ada"
    assert project.show().version == first and "skill" not in project.folder.agent.read_text()
    assert [d.verdict for d in project.log()] == ["reverted", "released"] and project.verify().ok


@pytest.mark.parametrize(
    ("lines", "verdict"),
    [(["skill +3", "price x1.4"], "rejected"), (["price x0.6"], "released"), (["raise"], "rejected")],
)
def test_cost_and_crashes_decide(tmp_path, lines, verdict):
    project = Project(make(tmp_path, cases=600))
    before = project.folder.agent.read_text()
    assert project.gate(adding(*lines)).verdict == verdict
    assert (project.folder.agent.read_text() == before) == (verdict == "rejected")


def test_a_crash_in_evaluation_is_rolled_back_and_recorded(tmp_path):
    project = Project(make(tmp_path))
    before = project.show()
    assert project.gate(adding("die")).verdict == "error"
    assert project.show() == before and "died" in project.log()[0].reason
    assert events(project, "rollback")[0].body["token"] == events(project, "token")[0].body["token"]


@pytest.mark.parametrize(
    "candidate",
    [
        {"safety_rails": []},
        adding("Use the key sk-proj-" + "a1B2" * 10),
        adding(*(case(n)["input"] for n in range(8))),
    ],
)
def test_a_denial_costs_nothing_and_leaks_nothing(tmp_path, candidate):
    project = Project(make(tmp_path))
    assert not project.check(candidate).allowed
    result = project.gate(candidate)
    assert (result.verdict, result.calls, calls(tmp_path)) == ("denied", 0, [])
    assert [decision.verdict for decision in project.log()] == ["denied"]
    assert not any(b"a1B2a1B2" in path.read_bytes() for path in project.folder.data.glob("*.db*"))


def test_looks_share_a_budget_and_nothing_is_paid_twice(tmp_path):
    project = Project(make(tmp_path))
    dry = project.gate(adding("skill +1"), dry_run=True)
    assert (dry.evidence["level"], project.status().looks) == (0.05, 0)
    assert project.gate(adding("skill +1")).evidence["level"] == 0.03
    project.folder.lock.unlink()
    assert project.gate(adding("skill +2")).evidence["level"] == 0.01
    assert len(set(calls(tmp_path))) == len(calls(tmp_path))

    write_cases(tmp_path, map(case, range(150, 450)))
    assert project.gate(adding("skill +2")).evidence["level"] == 0.03


def test_a_passing_dry_run_releases_nothing_and_a_broken_must_pass_case_rejects(tmp_path):
    code = "\ndef picky(config, input):\n    return 'no' if ' 7 ' in input and 'skill' in config['system_prompt'] else answer(config, input)\n"  # noqa: E501
    project = Project(make(tmp_path, code=code, target="agent:picky"))
    before = project.show()
    assert project.gate(adding("skill +30"), dry_run=True).verdict == "released"
    assert project.show() == before and project.log()[0].verdict == "passed"

    write_cases(tmp_path, (case(n, must_pass=n == 7) for n in range(300)))
    result = project.gate(adding("skill +30"))
    assert result.verdict == "rejected" and "must_pass" in result.reason


@pytest.mark.parametrize(
    ("name", "addition"),
    [
        ("agent.yaml", "owner: Ada\n"),
        ("policies/firewall.yaml", "    - kind: tool_definition_mutation\n"),
        ("cases.jsonl", '{"input": "ticket 999", "target": "right"}\n'),
    ],
)
def test_a_file_that_changes_during_the_run_stops_the_release(tmp_path, name, addition):
    code = f"""
def meddle(config, input):
    file = HERE / {name!r}
    if {addition!r} not in file.read_text():
        with file.open("a") as text:
            text.write({addition!r})
    return answer(config, input)
"""
    project = Project(make(tmp_path, code=code, target="agent:meddle", concurrency=1))
    result = project.gate(adding("skill +30"))
    assert result.verdict == "rejected" and "changed" in result.reason
    assert project.show().config["system_prompt"] == PROMPT and addition in (tmp_path / name).read_text()


def test_nothing_is_released_if_the_trace_cannot_be_written(tmp_path):
    project = Project(make(tmp_path))
    before = project.show()
    refusal = "WHEN NEW.kind = 'version' BEGIN SELECT RAISE(ABORT, 'disk full'); END"
    with sqlite3.connect(project.folder.trace_file) as db:
        db.execute(f"CREATE TRIGGER full BEFORE INSERT ON events {refusal}")
    with pytest.raises(KeepgateError, match="nothing is released"):
        project.gate(adding("skill +30"))
    assert project.show() == before and project.log() == []


def test_manual_release_waits_for_a_person(tmp_path):
    project = Project(make(tmp_path, release="manual"))
    before = project.show().version
    assert project.gate(adding("skill +30")).verdict == "pending"
    assert project.run().verdict == "pending" and project.show().version == before
    with pytest.raises(SetupError, match="version that waits"):
        project.approve("ffff")
    assert project.reject(who="Ada").verdict == "rejected"
    with pytest.raises(SetupError, match="Nothing is waiting"):
        project.approve()

    assert project.gate(adding("skill +30")).verdict == "pending"
    spent = len(calls(tmp_path))
    # As on another runner, which was handed the trace alone.
    for file in project.folder.data.glob("checkpoints.db*"):
        file.unlink()
    assert project.approve(who="Bo").verdict == "released"
    assert project.show().decision.details["who"] == "Bo" and len(calls(tmp_path)) == spent


def test_an_approval_is_bound_to_the_policy(tmp_path):
    project = Project(make(tmp_path, release="manual"))
    project.gate(adding("skill +30"))
    project.folder.policy.write_text(project.folder.policy.read_text().replace("8", "7"))
    result = project.approve()
    assert result.verdict == "rejected" and "policy changed" in result.reason
    assert project.show().config["system_prompt"] == PROMPT
