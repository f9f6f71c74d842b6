"""Whole runs that are killed, interrupted, doubled, or left without disk."""

import os
import resource
import signal
import subprocess
import sys
import time

from support.killing import CONCURRENCY, damage, kill_at, project, survivors
from support.projects import adding, calls, cli, make

from keepgate import Project

STAGING = """
class Staging:
    def apply(self, config):
        before = (HERE / "stage").read_text()
        (HERE / "stage").write_text(config["system_prompt"])
        with (HERE / "stage.log").open("a") as log:
            log.write(f"{config['system_prompt']!r}\\n")
        return before

    def rollback(self, token):
        (HERE / "stage").write_text(token)


def staged(config, input):
    prompt = (HERE / "stage").read_text()
    if "skill" in prompt and (HERE / "doom").exists():
        os.kill(os.getppid(), 9)
        time.sleep(60)
    return answer({"system_prompt": prompt}, input)
"""
WAITING = """
import subprocess
with (HERE / "workers.log").open("a") as log:
    log.write(f"{os.getpid()}\\n{subprocess.Popen(['sleep', '600']).pid}\\n")


def waiting(config, input):
    if len((HERE / "calls.log").read_text().splitlines()) >= int(os.environ.get("HANG_AFTER", 10**6)):
        (HERE / "hanging").touch()
        time.sleep(600)
    return answer(config, input)
"""


def test_a_run_killed_in_every_node_ends_as_one_run(tmp_path):
    folder = project(tmp_path, release="manual")
    first = (folder / "agent.yaml").read_text()
    search = ["begin", "propose", "call:9", "evaluate", "firewall_check", "apply", "keep", "rollback"]
    moments = [
        m if ":" in m else f"{m}:after" for m in [*search, "confirm", "approve", "release", "finish:before"]
    ]
    attempts = kill_at(folder, moments)

    assert [attempt["killed"] for attempt in attempts] == [True] * len(moments) + [False]
    last = attempts[-1]["agent"]
    assert "skill +30" in last and [a["agent"] for a in attempts] == [first] * 10 + [last] * 3
    harm, paid_twice = damage(folder)
    assert not any(harm.values()) and paid_twice <= CONCURRENCY
    with Project(folder).folder.trace() as trace:
        assert trace.count("run") == trace.count("look") == 1
        assert trace.verdict_counts()["released"] == 1


def test_signals_and_a_second_run_leave_a_run_that_resumes(tmp_path):
    folder = make(tmp_path, ideas=["skill +30"], code=WAITING, target="agent:waiting", concurrency=1)
    first = (folder / "agent.yaml").read_text()
    command = [sys.executable, "-P", "-m", "keepgate", "run", "--max-calls", "600", "-C", folder]
    for after, number, code in (
        (10, signal.SIGINT, 130),
        (20, signal.SIGTERM, 130),
        (30, signal.SIGKILL, -9),
    ):
        with subprocess.Popen(
            command,
            env=os.environ | {"HANG_AFTER": str(after)},
            stderr=subprocess.PIPE,
            text=True,
            # A shell's background job inherits "ignore".
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as running:
            while not (folder / "hanging").exists() and running.poll() is None:
                time.sleep(0.02)
            second = cli("run", "-C", folder) if number == signal.SIGINT else None
            running.send_signal(number)
            said = running.communicate(timeout=60)[1]
        assert running.returncode == code and "Traceback" not in said and not survivors(folder)
        assert not second or (second.returncode == 4 and "Another run" in second.stderr)
        assert (folder / "agent.yaml").read_text() == first
        (folder / "hanging").unlink()

    result = Project(folder).run()
    assert result.verdict == "released" and len(set(calls(folder))) == len(calls(folder))
    assert len(calls(folder)) + 3 <= result.calls <= 600


def test_an_applier_is_restored_after_a_kill_and_follows_release_and_revert(tmp_path):
    folder = make(tmp_path, code=STAGING, target="agent:staged", applier="agent:Staging")
    project, stage = Project(folder), folder / "stage"
    stage.write_text(first := project.show().config["system_prompt"])
    (folder / "doom").touch()
    (folder / "idea.yaml").write_text(str(adding("skill +30")).replace("'", '"'))
    assert cli("gate", folder / "idea.yaml", "-C", folder).returncode == -9
    assert "skill" in stage.read_text()
    with project.folder.trace() as trace:
        assert trace.last("stage").body["shows"] is None

    (folder / "doom").unlink()
    (folder / "stage.log").unlink()
    assert project.gate(adding("skill +30")).verdict == "released"
    assert (folder / "stage.log").read_text().startswith(f"{first!r}\n") and "skill" in stage.read_text()
    project.revert()
    assert stage.read_text() == first


def test_a_full_disk_stops_the_run_and_loses_nothing(tmp_path):
    folder = project(tmp_path)
    first, recorded = (folder / "agent.yaml").read_text(), []
    for size in (8, 100, 400):
        limit = (1024 * size,) * 2
        done = cli("run", "-C", folder, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))  # noqa: B023
        assert done.returncode == 4 and "disk" in done.stderr.splitlines()[-1], done.stderr
        assert "Traceback" not in done.stderr and (folder / "agent.yaml").read_text() == first
        recorded += Project(folder).log()
    assert Project(folder).run().verdict == "released"
    decisions = Project(folder).log()
    assert all(decision in decisions for decision in recorded)
    assert "error" not in {decision.verdict for decision in decisions} and not any(damage(folder)[0].values())
