"""Through the real graph, worker and gate. Each search costs seconds, so its project is copied."""

import json
import shutil
from contextlib import closing

import pytest
from support.projects import cli
from support.tuning import day, observe, tunable

from keepgate import Project, SetupError
from keepgate.loop.request import Request
from keepgate.loop.run import Run


def holds(project):
    return {p.name: p.hold.how for p in project.tune_status().parameters if p.hold}


def test_a_due_tuning_moves_as_far_as_the_policy_lets_it(tmp_path):
    project = tunable(tmp_path, params="depth: 3", tune={"max_calls": 1500}, columns={"input": "text"})
    cases = tmp_path / "cases.jsonl"
    cases.write_text(cases.read_text().replace('"input"', '"text"'))
    observe(project, range(-40, 0))
    done = cli("-C", tmp_path, "tune", "run", "--json")
    tuned = json.loads(done.stdout)
    assert (done.returncode, tuned["verdict"], tuned["values"]) == (0, "released", {"depth": 5})
    assert len((tmp_path / tuned["cases"]).read_text().splitlines()) == 400 and 0 < tuned["calls"] <= 1500

    [move] = project.tune_status().history
    assert (move.by, move.moves) == ("tune", {"depth": (3, 5)}) and move.reason.startswith("Better")
    assert [project.tune_status(now=day(n)).stage for n in (27, 29)] == ["resting", "due"]
    assert project.tune_run(force=True, now=day(20)).verdict == "skipped"
    assert project.tune_status(now=day(29)).stage == "due"
    assert project.show().config["params"] == {"depth": 5}


def test_a_tuning_that_could_not_start_does_not_use_up_its_period(tmp_path):
    project = tunable(tmp_path, cases=4)
    with pytest.raises(SetupError, match="Nothing can pass"):
        project.tune_run(force=True)
    assert project.tune_status().stage == "warming_up"
    project.observe([{"input": f"q {n}", "output": "a", "at": day(-31).isoformat()} for n in range(100)])
    assert project.tune_status().stage == "due"


def cut_off(project, monkeypatch, number):
    """A tuning that dies as soon as its run is on record. Gives the run's id."""
    opened = []

    def drive(folder, request, *_):
        with closing(Run(folder, request)) as run:
            opened.append(run.id)
        raise KeyboardInterrupt

    monkeypatch.setattr("keepgate.loop.drive.drive", drive)
    with pytest.raises(KeyboardInterrupt):
        project.tune_run(now=day(number))
    return opened[0]


def test_a_tuning_that_was_cut_off_is_resumed_unless_the_regime_has_changed(tmp_path, monkeypatch):
    project = tunable(tmp_path)
    project.observe([{"input": "my bill", "output": "a", "at": day(-n).isoformat()} for n in range(56, 160)])
    first = cut_off(project, monkeypatch, 0)
    assert cut_off(project, monkeypatch, 1) == first
    project.observe([{"input": "a refund", "output": "a", "at": day(-n).isoformat()} for n in range(56)])
    assert cut_off(project, monkeypatch, 1) != first
    assert project.tune_status(now=day(1)).regime_change


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("regime") / "project"
    project = tunable(folder, params="depth: 3", webhook="$A_VARIABLE_THAT_IS_NOT_SET")
    observe(project, range(-112, -56))
    observe(project, range(-56, 0), words="wants its money back")
    tuned = project.tune_run(max_calls=1500, now=day(-1))
    assert (tuned.verdict, tuned.values, tuned.suggested) == ("pending", {"depth": 3}, {"depth": 5})
    assert "Drift in inputs" in tuned.regime_change and "alert was not sent" in tuned.problem
    return project.folder.root


@pytest.fixture
def waiting(changed, tmp_path):
    return Project(shutil.copytree(changed, tmp_path / "copy"))


def may_move(project, **request):
    with closing(Run(project.folder, Request(**request))) as run:
        return run.boundary.check_series(run.base.config | {"params": {"depth": 6}}).allowed


def test_a_suggestion_waits_through_new_runs_cases_and_tunings(waiting):
    observe(waiting, range(40), words="wants its money back")
    with (waiting.folder.root / "cases.jsonl").open("a") as cases:
        cases.write('{"input": "ticket 5000", "target": "right"}\n')
    assert waiting.tune_run(force=True, now=day(40)).verdict == "pending"
    assert waiting.run().verdict == "pending"
    shown = cli("-C", waiting.folder.root, "tune", "run")
    assert shown.returncode == 3 and "depth      3        5" in shown.stdout

    assert waiting.approve(who="Ada", reason="Refunds are our work now.").verdict == "released"
    status = waiting.tune_status()
    assert status.values == {"depth": 5} and status.regime_change is None
    assert [(a.action, a.who, a.reason) for a in status.acts] == [
        ("approve", "Ada", "Refunds are our work now.")
    ]
    assert holds(waiting) == {"depth": "answered"} and not may_move(waiting)
    assert waiting.tune_run(now=day(60)).verdict == "skipped"
    waiting.revert()
    assert may_move(waiting)


def test_a_no_stands_until_a_person_frees_it(waiting):
    waiting.reject(who="Ada", reason="A passing campaign.")
    assert waiting.tune_status().acts[0].values == {"depth": 5}
    assert waiting.tune_run(force=True).verdict == "skipped" and not may_move(waiting)
    assert may_move(waiting, purpose="tune", manual=True)
    waiting.tune_unfreeze("depth")
    assert may_move(waiting) and waiting.show().config["params"] == {"depth": 3}


def test_a_freeze_stops_what_was_waiting(waiting):
    waiting.tune_freeze("depth")
    assert waiting.approve().verdict != "released"
    assert waiting.show().config["params"] == {"depth": 3}
