"""Tips, with their measured effects."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace

from keepgate.errors import SetupError
from keepgate.project.folder import Folder
from keepgate.report.scales import Span, believed
from keepgate.secrets import redact
from keepgate.tips.records import Effect, Tip
from keepgate.tips.standing import list_tips

MOST_TIPS = 100


@dataclass(frozen=True)
class Advice:
    tips: list[tuple[Tip, Span | None]] = field(default_factory=list)
    """Live ones first."""
    counts: Counter[str] = field(default_factory=Counter)
    problem: str | None = None


def read_advice(folder: Folder) -> Advice:
    try:
        tips = list_tips(folder, sources=False)
    except SetupError as error:
        # The past is most wanted when something is broken, and only this section needs sound settings.
        return Advice(problem=redact(str(error)))
    shown = [(replace(tip, text=redact(tip.text)), _span(tip.effect)) for tip in tips[:MOST_TIPS]]
    return Advice(shown, Counter(tip.status for tip in tips))


def _span(effect: Effect | None) -> Span | None:
    return believed(effect.gain, effect.spread) if effect else None
