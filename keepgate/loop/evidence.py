"""Spending a look on a candidate, and recording what the gate found."""

from __future__ import annotations

from typing import Any

from keepgate.config.values import version_of
from keepgate.evaluation.messages import Comparison
from keepgate.gate import fewest_cases
from keepgate.loop.looks import MOST_CASES, in_order, spend_look
from keepgate.loop.run import Run
from keepgate.project.inputs import source_digest
from keepgate.records import Config
from keepgate.trace import Event


def gather_evidence(run: Run, candidate: Config, kept: list[str]) -> Event:
    version, lock, level = version_of(candidate), run.base.lock, run.level
    total, searched = min(len(run.cases.sealed), MOST_CASES), run.searches
    if searched:
        # The test spreads its level over the cases that it can reach. A resumed run keeps the first figure.
        affordable = min(total, max(run.left // run.sides, fewest_cases(level)))
        total = run.record("looking", version, {"total": affordable}, version).body["total"]
    sides = {"candidate": candidate, "released": run.base.config}
    if run.sides == 3:
        sides["anchor"] = lock.anchor_config
    with run.worker.staging():
        judgement = run.worker.call("compare", Comparison(sides, in_order(run.cases, total), level, searched))

    def record() -> Event:
        run.trace.store_config(candidate)
        body = {"evidence": judgement, "dry_run": run.request.dry_run, "target": target_source(run)}
        spend = {"calls": run.spend.calls, "usd": run.spend.usd}
        return run.record("evidence", version, body | spend | _origin(run, kept), version)

    # Only a look that could have released noise spends any of the error budget.
    harmless = run.request.dry_run or judgement["verdict"] == "error" or total < fewest_cases(level)
    if harmless or (judgement["cut_short"] and not searched):
        return record()
    return spend_look(run.folder, run.trace, lock, run.cases, record)


def target_source(run: Run) -> str:
    return source_digest(run.folder, run.settings.target)


def _origin(run: Run, kept: list[str]) -> dict[str, Any]:
    if (given := run.request.candidate) is not None:
        return {"edits": [], "proposer": "given", "rationale": str(given.get("rationale") or "")}
    edits = [run.pool.account(edit.id) for edit in run.pool.edits(kept)]
    return {"edits": edits, "proposer": ", ".join(dict.fromkeys(edit["proposer"] for edit in edits))}
