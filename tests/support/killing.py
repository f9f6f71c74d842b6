"""Kills runs of a project, and says what that cost. As a program: `killing.py DIR MOMENT...`.

A moment is `NODE:before`, `NODE:after` (its work is done, its checkpoint not yet written), `call:N` (as the
target is called for the Nth time), `file:N` (at the Nth replacement of a file) or seconds from the worker's
first answer. Each attempt is a forked process that runs the project until `kill -9` ends it.
The last one runs to the end.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

CONCURRENCY, CAP = 4, 700
IDEAS = ["skill +30", "skill -30", "price x3", {"safety_rails": []}]

CODE = """
with (HERE / "workers.log").open("a") as log:
    log.write(f"{os.getpid()}\\n")
countdown = __import__("itertools").count(-int(os.environ.get("KILL_AT_CALL", -1)) + 1)


def mortal(config, input):
    reply = answer(config, input)
    if next(countdown) == 0:
        os.kill(os.getppid(), 9)
        time.sleep(60)
    return reply
"""


def project(folder, **settings):
    from support.projects import make

    given = {"target": "agent:mortal", "concurrency": CONCURRENCY, "budget": {"max_calls": CAP}}
    return make(folder, ideas=IDEAS, code=CODE, **given | settings)


def kill_at(folder, moments):
    """For each attempt: whether it was killed, and agent.yaml's text afterwards."""
    command = [sys.executable, "-P", __file__, str(folder), *map(str, moments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def survivors(folder):
    """The workers that are still running, after a moment to notice that their run has gone."""
    pids = (folder / "workers.log").read_text().split()
    for _ in range(100):
        if not (alive := [pid for pid in pids if _running(pid)]):
            break
        time.sleep(0.05)
    return alive


def damage(folder):
    """What no number of kills may cause, and the calls that were paid twice."""
    from keepgate import Project

    project, calls = Project(folder), (folder / "calls.log").read_text().splitlines()
    with project.folder.trace() as trace:
        decisions, ends = list(trace.events("decision")), list(trace.events("end"))
    told = Counter((d.run, d.verdict, d.version, d.body.get("summary")) for d in decisions)
    return {
        "decisions twice": sum(count - 1 for count in told.values()),
        "broken chains": int(not project.verify().ok),
        "workers left": len(survivors(folder)),
        "calls not counted": max(len(calls) - sum(end.body.get("calls", 0) for end in ends), 0),
        "runs over the cap": sum(end.body.get("calls", 0) > CAP for end in ends),
    }, len(calls) - len(set(calls))


def _running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def _die():
    os.kill(os.getpid(), signal.SIGKILL)


def _arm(moment):
    from keepgate.graph import node
    from keepgate.loop.run import Run

    name, _, when = moment.partition(":")
    if name == "call":
        os.environ["KILL_AT_CALL"] = when
    elif name == "file":
        left = iter(range(int(when) - 1, -1, -1))
        sys.addaudithook(lambda event, _: event == "os.rename" and not next(left) and _die())
    elif when:
        on_thread = node._on_thread

        async def doomed(step, state, run):
            if (step.__name__, when) == (name, "before"):
                _die()
            update = await on_thread(step, state, run)
            return _die() if step.__name__ == name else update

        node._on_thread = doomed
    elif moment:
        timer, wait = threading.Timer(float(moment), _die), Run.wait
        timer.daemon = True

        def wait_and_start(run, future):
            result = wait(run, future)
            if timer.ident is None:
                timer.start()
            return result

        Run.wait = wait_and_start


def _attempt(folder, moment):
    from keepgate import Project

    _arm(moment)
    project = Project(folder)
    if project.run().verdict == "pending":
        project.approve(who="Ada")


def main(folder, *moments):
    import keepgate.graph.wiring
    import keepgate.loop.drive  # noqa: F401

    for moment in [*moments, ""]:
        if not (child := os.fork()):
            _attempt(folder, moment)
            os._exit(0)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if code not in (0, -signal.SIGKILL):
            sys.exit(f"The attempt at {moment!r} failed.")
        agent = Path(folder, "agent.yaml").read_text()
        print(json.dumps({"moment": moment, "killed": code != 0, "agent": agent}), flush=True)
        if not code:
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
