"""Results and decisions as text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from keepgate import wording
from keepgate.cli.terminal import table
from keepgate.wording import moment, one_line

if TYPE_CHECKING:
    from keepgate.fleet import ProjectResult
    from keepgate.loop.request import Result
    from keepgate.project.history import Decision


def result_text(result: Result) -> str:
    verdict = "would be released" if result.dry_run and result.verdict == "released" else result.verdict
    dollars = "" if result.usd is None else f", ${result.usd:.2f}"
    spend = (
        f"Spent {result.calls:,} calls{dollars} and {result.seconds:.0f} s. Version {result.version} is live."
    )
    hint = ""
    if result.verdict == "denied" and result.decision and "sealed" not in result.reason:
        hint = f"\nFor code review, `keepgate patch {result.decision}` gives it as a patch."
    shown = {"diff": result.diff, "edits": result.edits, "evidence": result.evidence}
    return _paragraphs(*_details(shown), f"{verdict}: {result.reason}\n{spend}{hint}")


def fleet_text(rows: Sequence[ProjectResult]) -> str:
    def dollars(usd: float | None) -> str:
        return wording.NOT_MEASURED if usd is None else f"${usd:.2f}"

    priced = [row.usd for row in rows if row.usd is not None]
    lines = [[row.project, row.verdict, f"{row.calls:,}", dollars(row.usd), row.reason] for row in rows]
    total = ["total", "", f"{sum(row.calls for row in rows):,}", dollars(sum(priced) if priced else None), ""]
    return table([["project", "verdict", "calls", "cost", "why"], *lines, total])


def decision_text(decision: Decision) -> str:
    details = decision.details
    facts = {
        "decision": decision.id,
        "at": moment(decision.at),
        "version": decision.version,
        **{name: details.get(name) for name in ("base", "proposer", "rationale", "rule", "who", "note")},
        "policy": decision.policy_hash and decision.policy_hash[:12],
        "log": (log := details.get("evidence", {}).get("log")) and f"checkpoints/logs/{log}",
    }
    header = table((name, value) for name, value in facts.items() if value)
    return _paragraphs(f"{decision.verdict}: {decision.reason}", header, *_details(details))


def log_row(decision: Decision) -> list[object]:
    summary = decision.details.get("summary")
    told = f"{one_line(summary, 70)}: {decision.reason}" if summary else decision.reason
    return [decision.id, moment(decision.at), decision.verdict, decision.version or "", one_line(told, 160)]


def _details(details: Mapping[str, Any]) -> list[str]:
    parts = [details.get("diff") or ""]
    if edits := details.get("edits") or list(filter(None, [details.get("edit")])):
        parts.append(table(wording.edit_rows(edits)))
    if (evidence := details.get("evidence")) and evidence["gain"]:
        scores = [evidence["metrics"][side].get("score") for side in ("released", "candidate")]
        before, after = (wording.measure_text("score", score) for score in scores)
        changed = f"{len(evidence['fixed'])} fixed, {len(evidence['broken'])} broken"
        parts.append(table(wording.guard_rows(evidence)))
        parts.append(f"Score {before} to {after}: {wording.gain_text(evidence)}; {changed}.")
        if failed := wording.failed_text(evidence):
            parts.append(f"Failed calls: {failed}.")
    return parts


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(part.rstrip("\n") for part in parts if part)
