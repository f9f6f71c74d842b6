"""Figures and users' text in words, the same in a terminal, a pull request and the report."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

NOT_MEASURED = "not measured"

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Characters that would steer a terminal, or reorder the text around them, become their escapes."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(text: object, width: int = 200) -> str:
    line = " ".join(str(text).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def moment(at: str) -> str:
    return f"{at[:16].replace('T', ' ')} UTC"


def points(fraction: float | None) -> str:
    if fraction is None:
        return NOT_MEASURED
    # A bound just above zero must not read as zero.
    return f"{100 * fraction:+.{2 if 0 < abs(fraction) < 0.0005 else 1}f}"


def rise_text(fraction: float | None) -> str:
    return NOT_MEASURED if fraction is None else f"{fraction:+z.0%}"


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


def failed_text(evidence: Mapping[str, Any]) -> str:
    """Empty if no call failed."""
    sides = evidence["failed"].items()
    return ", ".join(f"{side} {kind} {n}" for side, kinds in sides for kind, n in kinds.items() if n)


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
        gain = f"{points(edit['gain'])} ± {100 * edit['spread']:.1f}"
        rows.append([gain, rise_text(edit["cost_rise"]), edit["proposer"], edit["summary"]])
    return rows
