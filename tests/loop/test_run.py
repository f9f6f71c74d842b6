"""The search, through the real graph."""

import asyncio
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver
from support.projects import PROMPT, calls, make

from keepgate import Project, SetupError


def summaries(project, verdict):
    return " ".join(d.details["summary"] for d in project.log(verdicts=[verdict]))


def test_a_run_denies_rolls_back_and_releases(tmp_path):
    ideas = ["skill +30", "skill -30", "price x2", {"safety_rails": []}]
    project = Project(make(tmp_path, ideas=ideas))
    seen = []
    result = project.run(max_calls=900, on_progress=seen.append)

    assert result.verdict == "released" and len(calls(tmp_path)) < result.calls <= 900
    assert project.show().config["system_prompt"] == PROMPT + "skill +30\n"
    assert "skill -30" in summaries(project, "rolled_back") and "price" in summaries(project, "rolled_back")
    assert "Be kind" in summaries(project, "denied")
    [edit] = result.edits
    assert edit["proposer"] == "agent:propose" and 0.1 < edit["gain"] < 0.5
    assert len(set(calls(tmp_path))) == len(calls(tmp_path))
    search = {case.input for case in project.cases() if case.split == "search"}
    assert set((tmp_path / "shown.log").read_text().splitlines()) <= search
    assert any(step.round and step.calls for step in seen) and project.verify().ok

    (tmp_path / "ideas.json").write_text(json.dumps(["skill +30", "skill +19"]))
    assert project.run(max_calls=1200).verdict == "released"
    assert project.show().config["system_prompt"] == PROMPT + "skill +30\nskill +19\n"


@pytest.mark.parametrize("seed", range(2))
def test_whatever_is_applied_a_rollback_restores_the_checkpoint(tmp_path, seed):
    draw = random.Random(seed)
    ideas = [f"skill -{draw.randint(15, 40)} {'é{}: #'[: draw.randint(0, 6)]}{n}" for n in range(5)]
    project = Project(make(tmp_path, ideas=ideas, search={"seed": seed, "pool": 1 + 3 * seed}))
    before = project.folder.agent.read_bytes()
    assert project.run(max_calls=700).verdict == "nothing"
    assert project.folder.agent.read_bytes() == before and project.status().looks == 0

    with (
        project.folder.trace() as trace,
        SqliteSaver.from_conn_string(str(project.folder.checkpoints)) as saver,
    ):
        tokens = {event.body["token"] for event in trace.events("rollback")}
        saved = list(saver.list({"configurable": {"thread_id": trace.last("run").body["thread"]}}))[::-1]
    states = [entry.checkpoint["channel_values"] for entry in saved]
    rounds = [states[n : n + 4] for n, entry in enumerate(saved) if entry.checkpoint["id"] in tokens]
    undone = [states for states in rounds if states[2].get("best") == states[0]["kept"]]
    assert any(applied["working"] != start["working"] for start, applied, *_ in undone)
    assert all(end["working"] == start["working"] for start, _, _, end in undone)


def test_a_worker_that_dies_in_the_search_is_rolled_back(tmp_path):
    project = Project(make(tmp_path, ideas=["die"]))
    project.run(max_calls=400)
    assert "died" in project.log(verdicts=["error"])[0].reason and "die" in summaries(project, "rolled_back")
    assert project.show().config["system_prompt"] == PROMPT


@pytest.mark.parametrize(
    ("cases", "caps", "message"),
    [(0, {}, "Nothing can pass"), (4, {}, "needs 6 or more"), (300, {"max_calls": 9}, "cannot pay for one")],
)
def test_a_hopeless_run_says_so_at_once(tmp_path, cases, caps, message):
    with pytest.raises(SetupError, match=message):
        Project(make(tmp_path, cases=cases)).run(**caps)
    assert calls(tmp_path) == []


def test_the_api_works_inside_an_event_loop_and_twice_at_once(tmp_path):
    folders = [make(tmp_path / "a", ideas=["skill +40"]), make(tmp_path / "b", ideas=["skill +45"])]

    async def inside(folder):
        return Project(folder).run(max_calls=400).verdict

    with ThreadPoolExecutor(3) as threads:
        verdicts = list(threads.map(lambda folder: asyncio.run(inside(folder)), [*folders, folders[0]]))
    assert sorted(verdicts) == ["nothing", "released", "released"]
    for folder, line in zip(folders, ["skill +40\n", "skill +45\n"], strict=True):
        assert Project(folder).show().config["system_prompt"] == PROMPT + line and Project(folder).verify().ok


@pytest.mark.parametrize(("target", "status"), [("answer", "warning"), ("deaf", "problem"), ("echo", "ok")])
def test_doctor_says_whether_the_config_reaches_the_agent(tmp_path, target, status):
    code = (
        "\ndef deaf(config, input): return 'right'\ndef echo(config, input): return config['system_prompt']\n"
    )
    checkup = Project(make(tmp_path, code=code, target=f"agent:{target}")).doctor(max_calls=30)
    found = {check.name: check for check in checkup.checks}
    assert found["config"].status == status and checkup.ready == (status != "problem")
    assert found["cost"].status == ("ok" if target == "answer" else "warning")
    assert "more cases" in found["cases"].finding and 0 < checkup.calls <= 30
