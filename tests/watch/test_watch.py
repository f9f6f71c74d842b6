import json
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from support.production import observe, release, runs, webhook
from support.projects import adding, cli, make

from keepgate import Project, SetupError, live
from keepgate.project.versions import amend
from keepgate.runs.store import RunStore


@pytest.fixture
def project(tmp_path):
    return Project(make(tmp_path / "p"))


def regress(project, **options):
    old, new = release(project, **options)
    observe(project, runs(old, 400), runs(new, 200, 0.4))
    return old, new


def clone_of(project, tmp_path):
    ignore = shutil.ignore_patterns("checkpoints")
    return Project(shutil.copytree(project.folder.root, tmp_path / "clone", ignore=ignore))


def test_with_nothing_to_compare_nothing_happens(project):
    assert project.watch().action == "none"
    _, new = release(project)
    observe(project, runs(new, 300, 0.0), runs(None, 300, 1.0))
    watched = project.watch()
    assert (watched.action, watched.version, watched.evidence.runs) == ("none", new, 0)


def test_a_regression_is_reverted_recorded_and_barred_until_a_person_lifts_the_bar(project):
    old, new = regress(project)
    done = cli("watch", "--json", "-C", project.folder.root)
    assert (done.returncode, json.loads(done.stdout)["action"]) == (1, "reverted")
    assert live(project.folder.root).version == old
    decision = project.log(1)[0]
    assert (decision.verdict, decision.details["who"]) == ("reverted", "keepgate watch")
    assert decision.details["watch"]["runs"] == 200
    assert project.check(adding("skill +10", "Be brief.")).rule == "barred"
    assert project.check(adding("Be brief.")).allowed
    with pytest.raises(SetupError, match="No edit"):
        project.unbar(old)
    assert project.unbar(new[:6], who="Ada").details["who"] == "Ada"
    assert project.check(adding("skill +10")).allowed


def test_a_revert_neither_bounces_back_nor_goes_on_down(project):
    first, second = release(project, "one")
    _, third = release(project, "two")
    observe(project, runs(first, 300, 0.95), runs(second, 300, 0.6), runs(third, 300, 0.2))
    assert project.watch().action == "reverted"
    observe(project, runs(second, 300, 0.0))
    assert (project.watch().action, project.show().version) == ("none", second)


def test_two_watches_at_once_revert_once(project):
    old, _ = regress(project)
    with ThreadPoolExecutor(3) as pool:
        actions = sorted(pool.map(lambda _: project.watch().action, range(3)))
    assert len(project.log(verdicts=["reverted"])) == 1
    assert (actions, project.show().version) == (["none", "none", "reverted"], old)


def test_a_version_released_again_starts_with_a_clean_record(project):
    old, new = release(project)
    observe(project, runs(old, 400, days=-2), runs(new, 200, 0.4, days=-1))
    assert project.watch().action == "reverted"
    project.unbar()
    assert release(project) == (old, new)
    assert project.watch().action == "none"
    observe(project, runs(new, 200, 0.4))
    assert project.watch().action == "reverted"


def test_a_persons_edit_is_an_alert_here_and_in_a_clone(project, tmp_path):
    old = project.show().version
    agent = project.folder.agent
    agent.write_text(agent.read_text().replace("Sort", "Route"))
    text, new = agent.read_text(), project.show().version
    for copy in (project, clone_of(project, tmp_path)):
        observe(copy, runs(old, 400), runs(new, 200, 0.4))
        assert copy.watch().action == "alert"
        assert copy.folder.agent.read_text() == text


def test_a_persons_revert_is_an_alert_here_and_in_a_clone(project, tmp_path):
    release(project, "one")
    old, new = release(project, "two")
    project.revert()
    for copy in (project, clone_of(project, tmp_path)):
        observe(copy, runs(new, 400), runs(old, 200, 0.4))
        assert (copy.watch().action, copy.show().version) == ("alert", old)


def test_a_pulled_release_is_a_release(project, tmp_path):
    old, new = release(project)
    clone = clone_of(project, tmp_path)
    observe(clone, runs(old, 400), runs(new, 200, 0.4))
    assert (clone.watch().action, clone.show().version) == ("reverted", old)


def test_a_parameter_that_a_person_holds_is_not_moved(project):
    regress(project, params={"depth": 5})
    with project.folder.trace() as trace:
        amend(project.folder, trace, lambda lock: replace(lock, held=["depth"]))
    watched = project.watch()
    assert watched.action == "alert" and "params.depth" in watched.reason


@pytest.mark.parametrize("setting", [{"revert": False}, {"days": 1e-9}])
def test_settings_can_leave_the_revert_to_a_person(tmp_path, setting):
    project = Project(make(tmp_path, watch=setting))
    _, new = regress(project)
    assert (project.watch().action, project.show().version) == ("alert", new)


def test_a_real_release_may_cost_what_the_gate_saw_and_no_more(project):
    old = project.show().version
    result = project.gate(adding("skill +45", "price x1.6"))
    assert result.verdict == "released"
    observe(project, runs(old, 500, None, cost=0.01), runs(result.version, 500, None, cost=0.016))
    assert project.watch().action == "none"
    observe(project, runs(result.version, 2000, None, cost=0.1))
    assert project.watch().action == "reverted"
    assert project.check(adding("skill +45", "price x1.6")).rule == "barred"


def test_a_rise_that_the_gain_may_pay_for_is_an_alert_where_nothing_is_scored(project):
    old, new = release(project, gain=0.3)
    observe(project, runs(old, 300, None, cost=0.01), runs(new, 300, None, cost=0.02))
    assert project.watch().action == "alert"


def test_crashes_revert_a_canary_and_are_otherwise_an_alert(tmp_path):
    for canary, action in ((None, "alert"), (0.5, "reverted")):
        project = Project(make(tmp_path / action))
        old, new = release(project, canary=canary)
        observe(project, runs(old, 300), runs(new, 100, None, error="KeyError"))
        assert project.watch().action == action


def test_a_shift_to_a_harder_domain_is_not_blamed_on_the_release(project):
    old, new = release(project)
    easy, hard = {"right": 0.9, "domain": "easy", "cost": 1}, {"right": 0.4, "domain": "hard", "cost": 4}
    observe(project, runs(old, 900, **easy), runs(old, 100, **hard), runs(new, 100, **easy))
    observe(project, runs(new, 900, **hard), runs(new, 500, 0.0, domain="never seen"))
    assert project.watch().action == "none"
    observe(project, runs(new, 400, **easy | {"right": 0.5}))
    assert project.watch().action == "reverted"


def test_young_conversations_are_compared_with_the_beginnings_of_old_ones(project):
    old, new = release(project)
    for right in (0.4, 0.95, 0.95, 0.95):
        observe(project, [run | {"conversation": f"old {n}"} for n, run in enumerate(runs(old, 300, right))])
    observe(project, [run | {"conversation": f"new {n}"} for n, run in enumerate(runs(new, 300, 0.4))])
    watched = project.watch()
    assert (watched.action, watched.evidence.baseline_runs) == ("none", 300)


def test_runs_from_an_eval_are_not_production(project):
    old, new = release(project)
    observe(project, runs(old, 400))
    with RunStore(project.folder) as store:
        store.add(runs(new, 200, 0.1), "inspect")
    assert project.watch().action == "none"
    assert [outcome.version for outcome in project.outcomes()] == [old]


def test_a_canary_is_compared_only_with_runs_beside_it(project):
    old, new = release(project, canary=0.2)
    observe(project, runs(old, 2000, 0.9, days=-0.02), runs(old, 400, 0.5), runs(new, 100, 0.5))
    watched = project.watch()
    assert (watched.action, watched.evidence.baseline_runs, watched.promoted) == ("none", 400, False)
    observe(project, runs(old, 400, 0.5, days=1), runs(new, 200, 0.1, days=1))
    assert project.watch().action == "reverted"
    assert {live(project.folder.root, str(n)).version for n in range(50)} == {old}


def test_a_canary_that_is_no_worse_goes_to_everyone_and_is_then_only_alerted_on(project):
    old, new = release(project, canary=0.5)
    observe(project, runs(old, 700, 0.7), runs(new, 700, 0.85))
    assert project.watch().promoted
    assert (project.log(1)[0].verdict, project.status().canary) == ("promoted", None)
    assert {live(project.folder.root, str(n)).version for n in range(50)} == {new}
    assert not project.watch().promoted
    observe(project, runs(new, 2000, 0.2, days=3))
    assert (project.watch().action, project.show().version) == ("alert", new)


def test_a_canary_without_scores_waits_for_its_count_or_a_person(tmp_path):
    project = Project(make(tmp_path, watch={"promote_after": 900}))
    old, new = release(project, canary=0.5)
    observe(project, runs(old, 800, None), runs(new, 800, None))
    assert not project.watch().promoted
    observe(project, runs(new, 100, None))
    assert project.watch().promoted
    with pytest.raises(SetupError, match="no canary"):
        project.promote()
    release(project, "two", canary=0.5)
    assert project.promote(who="Ada").details["who"] == "Ada"
    assert project.status().canary is None


def test_a_canary_that_was_never_split_is_not_left_unwatched(project):
    old, new = release(project, canary=0.1)
    observe(project, runs(old, 400, days=-1), runs(old, 2), runs(new, 200, 0.4))
    watched = project.watch()
    assert watched.action == "alert" and "keepgate.live" in watched.reason


def test_a_release_during_a_canary_is_held_against_the_proven_version(tmp_path):
    project = Project(make(tmp_path, canary=0.5))
    proven, _ = release(project, "price x1.5", canary=0.5, cost=1.5)
    with project.folder.trace() as trace:
        amend(project.folder, trace, lambda lock: replace(lock, anchor=lock.version))
    newest = project.gate(adding("price x1.5", "skill +45")).version
    assert {live(tmp_path, str(n)).version for n in range(50)} == {proven, newest}
    observe(project, runs(proven, 400, None, cost=1), runs(newest, 400, None, cost=1.5))
    assert project.watch().action == "none"
    observe(project, runs(proven, 200), runs(newest, 200, 0.3))
    assert (project.watch().action, project.show().version) == ("reverted", proven)


def test_following_reads_each_run_once_and_finds_late_scores(project, monkeypatch):
    old, new = release(project)
    unscored = runs(new, 200, None)
    observe(project, runs(old, 400), unscored)
    read, seen = RunStore.read, []
    monkeypatch.setattr(RunStore, "read", lambda *a, **k: (seen.append(r.id) or r for r in read(*a, **k)))
    looks = project.follow(0)
    assert next(looks).action == "none"
    observe(project, [{"id": run["id"], "score": 0} for run in unscored], runs(new, 5))
    assert next(looks).action == "reverted"
    assert len(seen) == len(set(seen)) == 605


def test_following_outlives_a_broken_file_and_tells_an_alert_once(tmp_path):
    with webhook() as (url, posted):
        project = Project(make(tmp_path, webhook=url, watch={"revert": False}))
        _, new = regress(project)
        command = [sys.executable, "-m", "keepgate", "-C", tmp_path, "watch", "--follow", "--json"]
        with subprocess.Popen([*command, "--every", "0.05"], stdout=subprocess.PIPE, text=True) as process:
            try:
                assert json.loads(process.stdout.readline())["action"] == "alert"
                observe(project, runs(new, 100, 0.4))
                sound = project.folder.settings.read_text()
                project.folder.settings.write_text("watch: [")
                assert "keepgate.yaml" in json.loads(process.stdout.readline())["problem"]
                project.folder.settings.write_text(sound)
                project.revert()
                while (told := json.loads(process.stdout.readline()))["version"] == new:
                    assert told["action"] == "none"
            finally:
                process.send_signal(signal.SIGTERM)
    assert (process.returncode, len(posted)) == (1, 1)


def test_a_failing_webhook_changes_nothing_is_tried_again_and_reaches_no_record(tmp_path):
    with webhook(500) as (url, posted):
        project = Project(make(tmp_path, webhook="$ALERTS"))
        (tmp_path / ".env").write_text(f"ALERTS={url}\n")
        old, _ = regress(project)
        watched = project.watch()
        assert (watched.action, project.show().version) == ("reverted", old)
        assert "500" in watched.problem
        assert [project.watch().problem, project.watch().problem] == [None, None]
    assert [body["kind"] for body in posted] == ["reverted", "reverted"]
    assert not any(b"very-private" in path.read_bytes() for path in project.folder.data.glob("*.db*"))


def test_outcomes_by_version(project):
    assert project.outcomes() == [] and not project.folder.data.exists()
    observe(project, runs("b", 3, 1.0, seconds=2), runs("b", 1, 0.0), runs("a", 2, None, days=-1, cost=0.5))
    first, second = project.outcomes()
    assert (first.version, first.runs, first.score, first.cost) == ("a", 2, None, 0.5)
    assert (second.scored, second.score, second.latency_p50, second.refusal_rate) == (4, 0.75, 2, None)
