"""keepgate as a user runs it: the command, in a project folder."""

from __future__ import annotations

import json
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

import keepgate
from comparison.results import digest_of
from keepgate.config.files import read_config

DECIDING = ("config", "evaluation", "firewall", "gate", "graph", "loop", "nodes", "proposers", "search")


@cache
def source() -> str:
    """Changes with the code that decides what a run tries and releases."""
    root = Path(keepgate.__file__).parent
    return digest_of(file for name in DECIDING for file in sorted((root / name).glob("*.py")))


def command(*arguments: object) -> Any:
    line = [sys.executable, "-P", "-m", "keepgate", *map(str, arguments), "--json"]
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    # 1 and 3 are verdicts: rejected, and inconclusive.
    if done.returncode not in (0, 1, 3) or not done.stdout:
        raise RuntimeError(f"{' '.join(line)} ended with {done.returncode}:\n{done.stderr[-2000:]}")
    return json.loads(done.stdout)


def run(folder: Path, budget: int | None = None) -> dict[str, Any]:
    """The run's verdict and spend, and the config that it left in agent.yaml."""
    result = command("-C", folder, "run", *(() if budget is None else ("--max-calls", budget)))
    told = {name: result[name] for name in ("verdict", "reason", "calls")}
    return told | {"config": read_config(folder / "agent.yaml")}
