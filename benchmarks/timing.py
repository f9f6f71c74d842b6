"""Every command and the Python API, at the usual size and at ten times it, with peak memory.

    python benchmarks/timing.py [--sizes usual large]

The history is simulated: one real run in the young world, whose decisions are then appended again and again.
"""

import argparse
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import timeit
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import world

import keepgate

SIZES = {"usual": (10_000, 100_000), "large": (100_000, 1_000_000)}
"""Decisions, and runs from production."""

# Each command, its Python call, and whether it can be repeated. In the order in which they are run.
STEPS = [
    ("observe runs.jsonl", "observe('runs.jsonl')", False),
    ("learn", "learn()", False),
    ("--help", None, True),
    ("check candidate.json", "check('candidate.json')", True),
    ("log", "log(30)", True),
    ("log --json", "log()", True),
    ("show", "show()", True),
    ("show --at 2999-01-01", "show(at='2999-01-01')", True),
    ("status", "status()", True),
    ("diff", "diff()", True),
    ("cases", "cases()", True),
    ("tips", "tips()", False),
    ("verify", "verify()", False),
    ("watch", "watch()", False),
    ("tune status", "tune_status()", False),
    ("report", "report()", False),
    ("maintain", "maintain()", False),
    ("doctor", "doctor()", False),
    ("gate candidate.json --dry-run", "gate('candidate.json', dry_run=True)", False),
    ("run --max-calls 1000", "run(max_calls=1000)", False),
    ("revert", "revert()", False),
]

API = """
import sys, time, keepgate
project = keepgate.Project('.')
start = time.perf_counter()
project.{call}
print(time.perf_counter() - start)
"""


def build(folder, decisions, runs):
    world.make(folder, world.World(seed=7))
    project = keepgate.Project(folder)
    first = project.show().version
    project.run(max_calls=3000)
    candidate = {"system_prompt": project.show().config["system_prompt"] + "Be brief.\n"}
    (folder / "candidate.json").write_text(json.dumps(candidate))
    project.gate({"tools": []})
    with project.folder.trace() as trace, trace.together():
        made = [event for event in trace.events("decision") if event.verdict != "released"]
        proposals = list(trace.events("proposal"))
        for event, proposal in itertools.islice(
            zip(*map(itertools.cycle, (made, proposals)), strict=True), decisions
        ):
            trace.append("proposal", proposal.body, run=proposal.run, version=proposal.version)
            trace.append("decision", event.body, run=event.run, verdict=event.verdict, version=event.version)
    write_runs(folder / "runs.jsonl", runs, [first, project.show().version])


def write_runs(path, count, versions):
    draw, now = random.Random(0), datetime.now(UTC)
    with path.open("w") as file:
        for n in range(count):
            right = draw.random() < 0.8
            run = {
                "id": f"run-{n}",
                "input": f"ticket {draw.randrange(10**6)} about topic{draw.randrange(200)} needs a queue",
                "output": "right" if right else "wrong",
                "version": versions[2 * n >= count],
                "at": (now - timedelta(days=90 * (1 - n / count))).isoformat(),
                "domain": f"domain{n % 12}",
                "score": float(right),
                "cost": 0.001,
                "seconds": draw.lognormvariate(0, 0.3),
            }
            file.write(json.dumps(run) + "\n")


def measure(folder, *arguments):
    """Wall seconds, the peak megabytes of the largest process, and what it printed."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        output.seek(0)
        printed = output.read()
    if process.returncode not in (0, 1, 3) or "Traceback" in printed:
        sys.exit(f"{arguments} failed:\n{printed[-2000:]}")
    return seconds, usage.ru_maxrss / 1024, printed


def time_size(scratch, size):
    cli, api = scratch / f"{size}-cli", scratch / f"{size}-api"
    # In a process of its own, since a child's peak memory starts from its parent's.
    subprocess.run([sys.executable, __file__, "--build", cli, "--sizes", size], check=True)
    subprocess.run(["cp", "-a", cli, api], check=True)
    for command, call, repeatable in STEPS:
        tries = [measure(cli, "-m", "keepgate", *command.split()) for _ in range(3 if repeatable else 1)]
        cells = [f"{median(seconds for seconds, _, _ in tries):.2f} s", f"{tries[0][1]:.0f} MB"]
        cells.append(
            f"{float(measure(api, '-c', API.format(call=call))[2].split()[-1]):.2f} s" if call else ""
        )
        print(f"{size}: {command}: {', '.join(cells)}", file=sys.stderr, flush=True)
        yield command, cells
    keepgate.live(cli)
    seconds = min(timeit.repeat(lambda: keepgate.live(cli), number=10_000, repeat=3)) / 10_000
    yield "keepgate.live", ["", "", f"{1e6 * seconds:.0f} µs"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--build", type=Path, help="Only build a project of the first size, here.")
    arguments = parser.parse_args()
    if arguments.build:
        build(arguments.build, *SIZES[arguments.sizes[0]])
        return
    with tempfile.TemporaryDirectory() as scratch:
        tables = {size: dict(time_size(Path(scratch), size)) for size in arguments.sizes}
    print("| Command |" + "".join(f" CLI, {size} | Peak | Python |" for size in tables))
    print("|---|" + "---|" * 3 * len(tables))
    for command in tables[arguments.sizes[0]]:
        print(
            f"| `{command}` | "
            + " | ".join(cell for table in tables.values() for cell in table[command])
            + " |"
        )


if __name__ == "__main__":
    main()
