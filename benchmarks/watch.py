"""A simulation of `keepgate watch`: false reverts of a release that is no worse, and runs to catch a bad one.

python benchmarks/watch.py [--seeds 200] [--runs 100000] [--only WORD]
"""

import argparse
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import keepgate
from keepgate.gate import Rules
from keepgate.watch.checks import Accepted, Sample, judge

NO_SLACK = Rules(margin=0, refusal_rise=0, cost_rise=0, latency_rise=0, latency_floor=0, rise_per_point=0)


@dataclass(frozen=True)
class World:
    name: str
    baseline: int = 1000
    """Runs before the release. With a canary, there are none."""
    canary: float | None = None
    right: tuple[float, float] = (0.8, 0.8)
    refusals: tuple[float, float] = (0.02, 0.02)
    cost: float = 1.0
    seconds: float = 1.0
    graded: bool = False
    scored: float = 1.0
    turns: int = 1
    """Runs of a conversation, which share one outcome."""
    hard: tuple[float, float] = (0.0, 0.0)
    """The share of a domain that scores 30 points less and costs three times as much."""
    labelled: bool = True
    rules: Rules = Rules()  # noqa: RUF009


HARMLESS = (
    World("1,000 runs before"),
    World("30 runs before", baseline=30),
    World("canary of 10%", canary=0.1),
    World("canary of 50%, every tolerance 0", canary=0.5, rules=NO_SLACK),
    World("99% right, 200 runs before, every tolerance 0", 200, right=(0.99, 0.99), rules=NO_SLACK),
    World("graded, a fifth scored", graded=True, scored=0.2),
    World("canary of 10%, conversations of 10 alike runs", canary=0.1, turns=10),
    World("hard domain goes from 10% to 70%", hard=(0.1, 0.7)),
    World("the same, runs have no domain", hard=(0.1, 0.7), labelled=False),
)
DROP = (0.8, 0.65)
HARMFUL = (
    World("80% to 65%, 5,000 runs before", 5000, right=DROP),
    World("80% to 65%, 1,000 runs before", right=DROP),
    World("80% to 65%, 200 runs before", 200, right=DROP),
    World("80% to 65%, 100 runs before", 100, right=DROP),
    World("80% to 65%, canary of 10%", canary=0.1, right=DROP),
    World("80% to 65%, canary of 50%", canary=0.5, right=DROP),
    World("80% to 65%, graded", right=DROP, graded=True),
    World("80% to 75%, 5,000 runs before", 5000, right=(0.8, 0.75)),
    World("refusals 2% to 15%", refusals=(0.02, 0.15)),
    World("cost doubles", cost=2),
    World("latency doubles", seconds=2),
)


def simulate(world: World, size: int, rng: np.random.Generator) -> Sample:
    """Costs are log-normal and latencies Pareto, both with heavy tails."""
    conversations = np.arange(size) // world.turns
    arm = rng.random(size) < world.canary if world.canary else np.arange(size) >= world.baseline
    side = arm[conversations * world.turns].astype(int)
    hard = rng.random(size) < np.take(world.hard, side)
    mean = np.take(world.right, side) - 0.3 * hard
    score = rng.beta(4 * mean, 4 * (1 - mean)) if world.graded else rng.random(size)[conversations] < mean
    values = {
        "score": np.where(rng.random(size) < world.scored, score, np.nan),
        "refused": 1.0 * (rng.random(size)[conversations] < np.take(world.refusals, side)),
        "failed": 1.0 * (rng.random(size) < 0.005),
        "cost": rng.lognormal(-7, 1, size)[conversations] * world.cost**side * (1 + 2 * hard),
        "tokens": np.full(size, np.nan),
        "seconds": (1 + rng.pareto(1.5, size)) * world.seconds**side,
    }
    return Sample(side > 0, (hard & world.labelled).astype(int), conversations, values)


def reverted_after(world: World, runs: int, growth: float, seed: int) -> float:
    """The release's runs until a check objects. Looks come every 5 of them, or when they grow by `growth`."""
    size = runs + (0 if world.canary else world.baseline)
    whole = simulate(world, size, np.random.default_rng([seed, *world.name.encode()]))
    places, count = np.flatnonzero(whole.released) + 1, 0
    while count < len(places):
        count = min(count + max(5, int(count * growth)), len(places))
        end = places[count - 1]
        values = {name: column[:end] for name, column in whole.values.items()}
        sample = Sample(whole.released[:end], whole.strata[:end], whole.conversations[:end], values)
        if any(check.status == "worse" for check in judge(sample, world.rules, Accepted(gain=0))):
            return count
    return np.inf


def microseconds_a_call() -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "agent.yaml").write_bytes((Path(__file__).parents[1] / "agent.yaml").read_bytes())
        keepgate.live(folder)
        start = time.process_time()
        for _ in range(100_000):
            keepgate.live(folder, "a conversation")
        return (time.process_time() - start) * 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    seeds = range(options.seeds)
    print(f"keepgate.live: {microseconds_a_call():.1f} microseconds of CPU a call", flush=True)
    for world in (world for world in HARMFUL if options.only in world.name):
        found = [reverted_after(world, 5000, 0.05, seed) for seed in seeds]
        caught = np.isfinite(found).mean()
        print(f"{world.name}: median {statistics.median(found):.0f} runs, {caught:.0%} caught", flush=True)
    for world in (world for world in HARMLESS if options.only in world.name):
        false = sum(np.isfinite(reverted_after(world, options.runs, 0.2, seed)) for seed in seeds)
        print(f"{world.name}: {false} false reverts in {options.seeds}", flush=True)


if __name__ == "__main__":
    main()
