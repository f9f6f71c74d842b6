"""Spending a look on a candidate, and recording what the gate found."""

from __future__ import annotations

from typing import Any

from keepgate.config.values import version_of
from keepgate.evaluation.messages import Comparison
from keepgate.gate import fewest_cases
from keepgate.loop.looks import MOST_CASES, in_order, spend_look
from keepgate.loop.run import Run
from keepgate.project.inputs import digest
from keepgate.records import Config
from keepgate.trace import Event


def gather_evidence(run: Run, candidate: Config, kept: list[str]) -> Event:
    version, lock, level = version_of(candidate), run.base.lock, run.level
    total = min(len(run.cases.sealed), MOST_CASES)
    if run.request.candidate is None:
        # The test spreads its level over the cases that it can reach. A resumed run keeps the first figure.
        affordable = min(total, max(run.left // run.sides, fewest_cases(level)))
        total = run.record("looking", version, {"total": affordable}, version).body["total"]
    if not run.request.dry_run and total >= fewest_cases(level):
        question = digest(
            version,
            lock.version,
            lock.anchor,
            run.inputs.seals,
            run.fingerprint,
            total,
            _crashes(run, version),
        )
        level = spend_look(run.folder, run.trace, lock, run.cases, question)
    sides = {"candidate": candidate, "released": run.base.config}
    if run.sides == 3:
        sides["anchor"] = lock.anchor_config
    with run.staging():
        judgement = run.call(
            "compare", Comparison(sides, in_order(run.cases, total), level, run.request.candidate is None)
        )
    body = {
        "evidence": judgement,
        "dry_run": run.request.dry_run,
        "calls": run.spend.calls,
        "usd": run.spend.usd,
    }
    run.trace.store_config(candidate)
    return run.record("evidence", version, body | _origin(run, kept), version)


def _crashes(run: Run, version: str) -> int:
    """A candidate that was judged with crashes is run afresh the next time, and that is a new look."""
    earlier = (event.body["evidence"] for event in run.trace.events("evidence", version=version))
    return sum(bool(e["failed"].get("candidate", {}).get("crashed")) and not e["cut_short"] for e in earlier)


def _origin(run: Run, kept: list[str]) -> dict[str, Any]:
    if (given := run.request.candidate) is not None:
        return {"edits": [], "proposer": "given", "rationale": str(given.get("rationale") or "")}
    edits = [run.pool.account(edit.id) for edit in run.pool.edits(kept)]
    return {"edits": edits, "proposer": ", ".join(dict.fromkeys(edit["proposer"] for edit in edits))}
