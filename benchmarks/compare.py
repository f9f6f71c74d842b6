"""`keepgate run` beside the gepa package and keep-if-no-worse: same proposer, cases and spend.

  worlds   simulated agents, whose true accuracy is known
  real     the local model on CLINC150 and BANKING77
  init     `keepgate init` on BANKING77, then `keepgate run`, with defaults
  all      the three

Results are stored, so a second run does only what is missing.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import data
from platformdirs import user_cache_path

from keepgate.errors import KeepgateError

# The simulated world is the one that the tests use.
sys.path.append(str(Path(__file__).parent.parent / "tests"))

from comparison import chart, first_run, real, tasks, worlds
from comparison.results import Results
from comparison.tables import Row

FIRST_SEED = 5000
"""The search was tuned on lower seeds."""


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=("worlds", "real", "init", "all"))
    parser.add_argument(
        "--only",
        nargs="+",
        choices=[*worlds.SETTINGS, *tasks.TASKS],
        metavar="NAME",
        help=f"of {', '.join([*worlds.SETTINGS, *tasks.TASKS])}",
    )
    parser.add_argument("--seeds", type=positive, help="how many, in place of each setting's own number")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--calls", type=positive, nargs="+", help="budgets, in place of each world's own")
    parser.add_argument("--chart", type=Path, metavar="PNG", help="draw gain against calls")
    stored = user_cache_path("keepgate") / "benchmarks"
    parser.add_argument("--results", type=Path, default=stored, metavar="DIR", help="default: %(default)s")
    data.add_option(parser)
    return parser.parse_args()


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("use 1 or more")
    return number


def seeds_of(options: argparse.Namespace, usual: int) -> range:
    return range(options.first_seed, options.first_seed + (options.seeds or usual))


def in_worlds(options: argparse.Namespace, results: Results) -> list[Row]:
    rows = []
    for name, setting in worlds.SETTINGS.items():
        if name in (options.only or worlds.SETTINGS):
            print(f"{name}...", file=sys.stderr)
            setting = replace(setting, budgets=tuple(sorted(set(options.calls or setting.budgets))))
            seeds = seeds_of(options, setting.seeds)
            rows += worlds.rival_rows(name, setting, seeds, results)
            rows += [worlds.our_row(name, setting, budget, seeds, results) for budget in setting.budgets]
    return rows


def on_real_data(options: argparse.Namespace, results: Results, scratch: Path) -> list[Row]:
    rows = []
    for name, load in tasks.TASKS.items():
        if name in (options.only or tasks.TASKS):
            print(f"{name}...", file=sys.stderr)
            sides = real.Comparison(
                load(options.data), seeds_of(options, real.SEEDS), results, scratch / name
            )
            rows += [*sides.baselines(), *sides.rival_rows(), *map(sides.our_row, real.BUDGETS)]
    return rows


def panels_of(rows: list[Row], kind: str) -> dict[str, list[Row]]:
    """The tasks that ran at several budgets, or else all of them."""
    by_task = {row.task: [r for r in rows if r.task == row.task and r.budget] for row in rows}
    curves = {task: own for task, own in by_task.items() if len({row.budget for row in own}) > 1}
    return {f"{task} ({kind})": own for task, own in (curves or by_task).items()}


def main(options: argparse.Namespace, scratch: Path) -> None:
    results, panels = Results(options.results), {}
    if options.part in ("worlds", "all") and (rows := in_worlds(options, results)):
        print(worlds.table(rows), end="\n\n", flush=True)
        panels |= panels_of(rows, "simulated")
    if options.part in ("real", "all") and (rows := on_real_data(options, results, scratch)):
        print(real.table(rows), end="\n\n", flush=True)
        panels |= panels_of(rows, "SmolLM2-135M")
    if options.chart and panels:
        chart.draw(panels, options.chart)
    if options.part in ("init", "all"):
        print(first_run.report(options.data, results, scratch / "init"))


if __name__ == "__main__":
    try:
        with tempfile.TemporaryDirectory() as temporary:
            main(parse(), Path(temporary))
    except KeepgateError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
