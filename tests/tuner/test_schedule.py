import pytest
from support.tuning import POLICY, day, observe, release, tunable

from keepgate.runs.store import RunStore
from keepgate.tuner.state import State


def reach(project, number=0):
    with project.folder.trace() as trace:
        return State(project.folder, trace, day(number)).reach(manual=False)


def test_warming_up_takes_both_runs_and_days(tmp_path):
    project = tunable(tmp_path)
    assert project.tune_status().stage == "warming_up"
    observe(project, range(-9, 0), daily=11)
    assert "99 runs" in project.tune_status(now=day(60)).reason
    observe(project, [0], daily=11)
    skipped = project.tune_run(now=day(20))
    assert (skipped.verdict, skipped.calls) == ("skipped", 0) and "29 days" in skipped.reason
    assert project.tune_status(now=day(21)).stage == "due"


def test_only_production_counts_and_the_wait_can_be_set(tmp_path):
    project = tunable(tmp_path, tune={"warmup_runs": 2, "warmup_days": 0})
    with RunStore(project.folder) as store:
        store.add([{"input": f"q {n}", "output": "a"} for n in range(5)], "search")
    assert project.tune_status().stage == "warming_up"
    observe(project, [0], daily=2)
    assert project.tune_status().stage == "due"


def test_max_move_caps_all_moves_of_a_period_together(tmp_path):
    project = tunable(tmp_path)
    assert reach(project) == {"depth": [1, 5], "cutoff": [0.7, 0.9]}
    release(project, depth=4, cutoff=0.7)
    assert reach(project) == {"depth": [3, 5]}
    release(project, depth=3)
    assert reach(project, 27) == {}
    assert project.tune_run(force=True).verdict == "skipped"
    assert reach(project, 29) == {"depth": [1, 5], "cutoff": [0.6, 0.8]}


def test_a_move_by_a_run_does_not_count_against_the_tuner(tmp_path):
    project = tunable(tmp_path)
    release(project, "run", depth=8)
    assert reach(project)["depth"] == [6, 9]


@pytest.mark.parametrize(
    ("params", "policy"),
    [
        ("depth: true\n  cutoff: high", POLICY),
        ("depth: 3", "jurisdiction:\n  in:\n    - {kind: prompt_mutation}\n"),
        ("depth: 3", POLICY + "  out:\n    - {kind: parameter_mutation, scope: depth}\n"),
    ],
)
def test_without_a_bounded_number_there_is_nothing_to_tune(tmp_path, params, policy):
    project = tunable(tmp_path, params=params, policy=policy)
    assert (project.tune_status().stage, project.tune_run(force=True).verdict) == ("off", "skipped")


def test_a_value_far_outside_its_bounds_is_left_alone(tmp_path):
    assert reach(tunable(tmp_path, params="depth: 30\n  cutoff: 0.95")) == {"cutoff": [0.85, 0.9]}
