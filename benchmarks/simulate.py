"""The search and the gate alone on simulated agents whose true accuracy is known. No graph, no model.

    python benchmarks/simulate.py runs young tangled mature --calls 3000 --seeds 40
    python benchmarks/simulate.py years spent --calls 1000 --seeds 40

`runs` gives each seed one run. `years` gives it a run a night, with edits, observations and spent looks
carried over. Calls include proposals and the gate.
"""

import argparse
import math
import os
import sys
import time
from pathlib import Path
from statistics import mean, stdev

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.agents import SHAPES, agent_for
from support.nights import Project
from support.world import REGIMES

WORLDS = REGIMES | SHAPES


def simulate(world, seed, options):
    changes = {"cases": options.cases} if options.cases else {}
    project = Project(agent_for(WORLDS[world], seed, **changes))
    for _ in range(options.nights if options.mode == "years" else 1):
        project.run(options.calls)
    return project


def report(world, projects):
    gains, rises = zip(*(project.result() for project in projects), strict=True)
    error = stdev(gains) / math.sqrt(len(gains)) if len(gains) > 1 else math.nan
    harmed = sum(any(v.verdict == "released" and v.gain < 0 for v in p.verdicts) for p in projects)
    print(
        f"{world:15} {100 * mean(gains):+5.1f} ± {100 * error:.1f} points, cost {mean(rises):+4.0%},"
        f" {mean(len(project.verdicts) for project in projects):.2f} looks,"
        f" a harmful release in {harmed}/{len(projects)}",
        end="",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("mode", choices=["runs", "years"])
    parser.add_argument("worlds", nargs="+", choices=WORLDS)
    parser.add_argument("--calls", type=int, default=3000, help="the budget of one run")
    parser.add_argument("--cases", type=int)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--nights", type=int, default=365)
    options = parser.parse_args()
    for world in options.worlds:
        start, seeds = time.process_time(), range(options.first_seed, options.first_seed + options.seeds)
        report(world, [simulate(world, seed, options) for seed in seeds])
        print(f", {(time.process_time() - start) / len(seeds):.1f} CPU seconds a seed", flush=True)
