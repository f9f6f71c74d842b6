"""The gate's figures in words, the same in a terminal, a pull request and the report."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

NOT_MEASURED = "not measured"


def points(fraction: float | None) -> str:
    return NOT_MEASURED if fraction is None else f"{100 * fraction:+.1f}"


def gain_text(evidence: Mapping[str, Any]) -> str:
    if not (gain := evidence["gain"]):
        return NOT_MEASURED
    interval = f"{points(gain['low'])} to {points(gain['high'])}"
    return f"{points(gain['estimate'])} points ({interval}) on {evidence['cases']} sealed cases"


def measure_text(name: str, value: float | None) -> str:
    if value is None or value != value:
        return NOT_MEASURED
    if name.startswith("latency"):
        return f"{1000 * value:,.0f} ms"
    if name.startswith("cost"):
        return f"${value:.3g}"
    return f"{value:,.1f}" if name.startswith(("tokens", "tool")) else f"{value:.1%}"


def guard_rows(evidence: Mapping[str, Any]) -> list[list[str]]:
    """With a header row."""
    rows = [["guard", "against", "baseline", "candidate", "limit", "status"]]
    for guard in evidence["guards"]:
        values = [guard[key] for key in ("baseline", "candidate", "limit")]
        shown = ["-" if value is None else measure_text(guard["name"], value) for value in values]
        rows.append([guard["name"], guard["against"], *shown, guard["status"]])
    return rows


def edit_rows(edits: list[dict[str, Any]]) -> list[list[str]]:
    """With a header row."""
    rows = [["estimated gain", "cost", "proposer", "edit"]]
    for edit in edits:
        cost = NOT_MEASURED if edit["cost_rise"] is None else f"{edit['cost_rise']:+.0%}"
        gain = f"{points(edit['gain'])} ± {100 * edit['spread']:.1f}"
        rows.append([gain, cost, edit["proposer"], edit["summary"]])
    return rows
