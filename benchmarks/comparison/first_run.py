"""What a new user does: `keepgate init` on BANKING77's training file, then `keepgate run`, with defaults."""

from __future__ import annotations

from pathlib import Path

import data

from comparison import ours
from comparison.results import Results, digest_of
from comparison.routing import VOTERS, Router
from comparison.tables import markdown
from comparison.tasks import unseen
from keepgate.config.changes import diff_text
from keepgate.config.files import read_config

HELD_OUT = 300


def report(source: Path | None, results: Results, folder: Path) -> str:
    ours.command("init", folder, "--cases", data.fetch("banking77/train.csv", source))
    draft = read_config(folder / "agent.yaml")
    project = digest_of(sorted([*folder.glob("**/*.yaml"), *folder.glob("evals/*")]))
    run = results.remember(["init", ours.source(), project], lambda: ours.run(folder))
    held_out = unseen(data.banking77("test", source), data.banking77("train", source))[:HELD_OUT]
    router = Router(folder, results)
    lines = []
    for name, config in {"After init": draft, "After run": run["config"]}.items():
        accuracy, tokens = router.score(config, held_out)
        lines.append((name, f"{accuracy:.1f}", f"{tokens:.0f}"))
    lines.append((f"Vote of the {VOTERS} nearest", f"{router.vote(held_out):.1f}", "0"))
    table = markdown((f"BANKING77, {len(held_out)} test cases", "Accuracy", "Tokens a case"), lines)
    verdict = f"{run['verdict']} after {run['calls']} calls. {run['reason']}"
    return "\n\n".join((table, verdict, diff_text(draft, run["config"])))
