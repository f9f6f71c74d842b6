"""Gain against calls."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from comparison.rivals import GEPA, KEEP_IF_NO_WORSE
from comparison.tables import OURS, Row, best_sizes

STYLES = {OURS: ("#0072b2", "o"), GEPA.name: ("#d55e00", "s"), KEEP_IF_NO_WORSE.name: ("#777777", "^")}


def draw(panels: dict[str, Sequence[Row]], path: Path) -> None:
    """One panel a title. Bars are one standard error, and rivals are at their best size."""
    figure = Figure(figsize=(0.5 + 3.7 * len(panels), 3.5), layout="constrained")
    for axes, (title, rows) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        _panel(axes, best_sizes(rows))
        axes.set_title(title, loc="left", fontsize=11)
    figure.axes[0].set_ylabel("Gain on unseen cases (points)")
    figure.axes[0].legend(frameon=False, loc="upper left")
    figure.savefig(path, dpi=130)


def _panel(axes: Axes, rows: Sequence[Row]) -> None:
    for method, (colour, marker) in STYLES.items():
        if own := sorted((row for row in rows if row.method == method), key=lambda row: row.budget):
            gains = [row.mean("gain") for row in own]
            values, errors = [gain.value for gain in gains], [gain.error for gain in gains]
            budgets = [row.budget for row in own]
            axes.errorbar(budgets, values, errors, color=colour, marker=marker, capsize=3, label=method)
    axes.axhline(0, color="#cccccc", linewidth=0.8, zorder=0)
    axes.set_xticks(sorted({0, *(row.budget for row in rows)}))
    axes.set_xlabel("Budget (model calls)")
    axes.spines[["top", "right"]].set_visible(False)
