"""Kills, outages, rate limits, full disks and a blocked worker, on a scripted agent and a loopback server.

python benchmarks/bad_days.py [PART ...] [--runs N] [--seed N]
"""

import argparse
import asyncio
import os
import random
import resource
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import killing
from support.endpoint import Answer, Endpoint
from support.evaluating import bench, model
from support.projects import adding, cli, make

from keepgate import Project
from keepgate.errors import OutageError

SEARCH = ("begin", "propose", "evaluate", "firewall_check", "apply", "keep", "rollback")
NODES = (*SEARCH, "confirm", "approve", "release")
OUTAGES = (Answer(status=503), Answer(status=500), Answer(status=429), Answer(hang_up=True))
PATIENCE, CASES = 6, 40
LOOP = asyncio.Runner()
"""One for all, as in the worker: LangChain keeps its HTTP clients between calls."""


def fresh(root):
    return Path(tempfile.mkdtemp(dir=root))


def kills(root, draw, runs):
    in_nodes = [f"{node}:{when}" for node in NODES for when in ("before", "after")]
    plans = [[*in_nodes, "finish:before"], ["file:1", *["file:2"] * 8]]
    for _ in range(runs):
        timed = [f"{draw.uniform(0, 0.8):.3f}" for _ in range(8)]
        plans.append(draw.sample([*timed, *(f"call:{draw.randint(1, 50)}" for _ in range(4))], 12))
    total = Counter()
    for plan in plans:
        folder = killing.project(fresh(root), release="manual" if plan is plans[0] else "auto")
        first = (folder / "agent.yaml").read_text()
        attempts = killing.kill_at(folder, plan)
        harm, paid_twice = killing.damage(folder)
        whole = (first, first.replace("ticket.\n", "ticket.\n  skill +30\n"))
        total.update(harm)
        total.update(
            {
                "runs": 1,
                "released": attempts[-1]["agent"] == whole[1],
                "kills": sum(attempt["killed"] for attempt in attempts),
                "calls paid twice": paid_twice,
                "agent.yaml torn or holding a trial": sum(a["agent"] not in whole for a in attempts),
            }
        )
    return dict(total)


async def outage(folder, fault, start, seconds):
    began = []

    def handler(request):
        if request.number >= start and not began:
            began.append(time.monotonic())
        return fault if began and time.monotonic() < began[0] + seconds else "right"

    with Endpoint(handler) as endpoint:
        settings = {"model": model(endpoint), "concurrency": 8, "patience": PATIENCE, "run": "night"}
        try:
            outcomes, stopped = await bench(folder, **settings).screen(CASES), False
        except OutageError:
            seconds, stopped = 0, True
            outcomes = await bench(folder, **settings).screen(CASES)
    lost = sum(outcome.status != "ok" for outcome in outcomes)
    counts = {"outages": 1, "stopped and resumed": stopped, "cases": CASES, "cases lost": lost}
    return counts, len(endpoint.requests) - CASES


def outages(root, draw, runs):
    async def eight():
        plans = [(fault, draw.randrange(CASES), draw.uniform(0.2, 2 * PATIENCE)) for fault in OUTAGES * 2]
        return await asyncio.gather(*(outage(fresh(root), *plan) for plan in plans))

    total, extra = Counter(), []
    for _ in range(runs):
        for counts, calls in LOOP.run(eight()):
            total.update(counts)
            extra.append(calls)
    return {**total, "extra calls, mean": sum(extra) / len(extra), "extra calls, most": max(extra)}


def limited(folder, refusal, admitted=8, seconds=0.5, cases=400):
    places = threading.Semaphore(admitted)

    def handler(request):
        if not places.acquire(blocking=False):
            return refusal
        time.sleep(seconds)
        places.release()
        return "right"

    with Endpoint(handler) as endpoint:
        worker = bench(folder, model=model(endpoint), **{} if refusal else {"concurrency": admitted})

        async def work():
            await worker.screen(1, start=cases)
            began = time.monotonic()
            return await worker.screen(cases), time.monotonic() - began

        outcomes, taken = LOOP.run(work())
    lost, refused = sum(o.status != "ok" for o in outcomes), len(endpoint.requests) - cases - 1
    return {
        "places in use": round((cases - lost) * seconds / taken, 1),
        "refused": refused,
        "cases lost": lost,
    }


def limits(root, draw, runs):
    refusals = {
        "told the limit": None,
        "429": Answer(status=429),
        "429, Retry-After 1": Answer(status=429, headers={"Retry-After": "1"}),
        "503": Answer(status=503),
    }
    return {name: limited(fresh(root), refusal) for name, refusal in refusals.items()}


def disks(root, draw, runs):
    folder, total, recorded = killing.project(fresh(root)), Counter(), []
    first = (folder / "agent.yaml").read_text()
    for size in sorted(draw.randrange(2**20) for _ in range(3 * runs)):
        done = cli(
            "run", "-C", folder, preexec_fn=lambda n=size: resource.setrlimit(resource.RLIMIT_FSIZE, (n, n))
        )
        if done.returncode == 0:
            break
        said = (
            done.returncode == 4 and "disk" in done.stderr.splitlines()[-1] and "Traceback" not in done.stderr
        )
        changed = (folder / "agent.yaml").read_text() != first
        total.update({"full disks": 1, "stopped with a message": said, "agent.yaml changed": changed})
        recorded += Project(folder).log()
    else:
        Project(folder).run()
    decisions = Project(folder).log()
    lost = sum(decision not in decisions for decision in recorded)
    return {**total, **killing.damage(folder)[0], "decisions lost": lost, "verdict": decisions[0].verdict}


def blocked(root, draw, runs):
    code = "\nasync def stuck(config, input):\n    time.sleep(3600)\n"
    result = Project(make(fresh(root), code=code, target="agent:stuck", timeout=5)).gate(adding("skill +30"))
    return {"verdict": result.verdict, "reason": result.reason}


def large(root, draw, runs):
    found = {}
    for cases in (600, 100_000):
        project, before = Project(make(fresh(root), cases=cases)), os.times()
        result, after = project.gate(adding("skill +30")), os.times()
        cpu = [round(sum(after[n : n + 2]) - sum(before[n : n + 2]), 1) for n in (0, 2)]
        found[cases] = {"cases run": result.evidence["cases"], "CPU seconds, main and worker": cpu}
    return found


PARTS = {part.__name__: part for part in (kills, outages, limits, disks, blocked, large)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        for name in options.parts or PARTS:
            print(name, PARTS[name](root, random.Random(options.seed), options.runs), flush=True)
