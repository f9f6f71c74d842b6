import json

import pytest
from support.projects import cli
from support.tuning import day, edit, observe, release, tunable

from keepgate import SetupError
from keepgate.firewall import load_policy
from keepgate.loop.boundary import Boundary
from keepgate.project.reverting import revert
from keepgate.project.versions import current
from keepgate.proposers.room import Room


def holds(project):
    return {p.name: p.hold.how for p in project.tune_status().parameters if p.hold}


def test_a_frozen_parameter_is_denied_to_everything_until_it_is_freed(tmp_path):
    project, candidate = tunable(tmp_path), {"params": {"depth": 4, "cutoff": 0.8}}
    project.tune_freeze("depth", who="Ada", reason="Audit.")
    assert project.check(candidate).rule == "held"
    assert project.check({"params": {"depth": 3, "cutoff": 0.7}}).allowed
    hold = project.tune_status().parameters[0].hold
    assert (hold.who, hold.reason) == ("Ada", "Audit.")
    project.tune_unfreeze("depth")
    assert project.check(candidate).allowed and not holds(project)


def test_force_does_not_skip_a_freeze(tmp_path):
    project = tunable(tmp_path)
    assert project.tune_freeze().stage == "frozen"
    assert project.tune_run(force=True).verdict == "skipped"


def test_a_value_is_set_in_place_and_becomes_its_default(tmp_path):
    project = tunable(tmp_path)
    release(project, cutoff=0.7)
    status = project.tune_freeze(values={"depth": 7.0}, who="Ada")
    assert "depth: 7  # How deep." in project.folder.agent.read_text()
    assert [(p.value, p.default) for p in status.parameters] == [(7, 7), (0.7, 0.8)]
    assert project.log()[0].details["who"] == "Ada" and project.verify().ok


@pytest.mark.parametrize(
    "values", [{"depth": 10}, {"depth": 2.5}, {"cutoff": float("nan")}, {"depth": True}, {"deep": 3}]
)
def test_a_bad_value_changes_nothing(tmp_path, values):
    project = tunable(tmp_path)
    with pytest.raises(SetupError, match=next(iter(values))):
        project.tune_freeze("cutoff", values=values)
    assert not holds(project) and not project.log()


def test_an_edit_holds_only_the_values_that_it_changes(tmp_path):
    project = tunable(tmp_path)
    edit(project, "Sort it.", "Sort it well.")
    assert not holds(project)
    edit(project, "depth: 3", "depth: 6")
    assert holds(project) == {"depth": "set"}
    edit(project, "Sort it well.", "Sort.")
    project.tune_reset()
    assert holds(project) == {"depth": "set"}
    assert project.tune_unfreeze().values["depth"] == 6 and not holds(project)


def test_a_persons_revert_holds_and_a_revert_for_harm_does_not(tmp_path):
    project = tunable(tmp_path)
    release(project, depth=4)
    with project.folder.trace() as trace:
        revert(project.folder, trace, None, who="watch", reason="Worse.", bar=True)
    assert not holds(project)
    release(project, cutoff=0.7)
    project.revert()
    assert holds(project) == {"cutoff": "set"}
    assert [step.by for step in project.tune_status().history] == ["tune", "watch", "tune", "person"]


def test_reset_restores_the_defaults_but_for_what_is_frozen(tmp_path):
    project = tunable(tmp_path)
    observe(project, range(-40, 0), daily=3)
    release(project, depth=5, cutoff=0.7)
    project.tune_freeze("cutoff")
    status = project.tune_reset(who="Ada", reason="Start over.")
    assert (status.values, status.stage) == ({"depth": 3, "cutoff": 0.7}, "warming_up")
    assert status.history[-1].by == "reset" and "Ada. Start over." in project.log()[0].reason
    assert holds(project) == {"cutoff": "frozen"}
    observe(project, range(1, 35), daily=3)
    assert project.tune_status(now=day(35)).stage == "due"


def test_proposers_are_told_of_holds_and_ranges_under_a_rule_for_every_parameter(tmp_path):
    project = tunable(
        tmp_path, policy="jurisdiction:\n  in:\n    - {kind: parameter_mutation, bounds: [0, 9]}\n"
    )
    project.tune_freeze("cutoff")
    with project.folder.trace() as trace:
        policy, live = load_policy(project.folder.policy), current(project.folder, trace)
    wide, narrow = Boundary(policy, live, ()), Boundary(policy, live, (), {"depth": [2, 4]})
    assert not Room(wide.room()["permitted"]).rule_for("parameter_mutation", "cutoff")
    assert Room(narrow.room()["permitted"]).rule_for("parameter_mutation", "depth")["bounds"] == [2, 4]
    assert narrow.check_series(live.config | {"params": {"depth": 5, "cutoff": 0.8}}).rule == "move"


def test_the_commands(tmp_path):
    tunable(tmp_path)
    frozen = cli("-C", tmp_path, "tune", "freeze", "depth=4", "cutoff", "-m", "Audit\x1b[2J", "--who", "Ada")
    assert frozen.returncode == 0 and "frozen by Ada: Audit" in frozen.stdout and "\x1b" not in frozen.stdout
    assert "depth 3 to 4" in cli("tune", "status", "-C", tmp_path).stdout
    assert json.loads(cli("tune", "-C", tmp_path, "unfreeze", "--json").stdout)["stage"] == "warming_up"
    assert cli("-C", tmp_path, "tune", "freeze", "depth=deep").returncode == 2
