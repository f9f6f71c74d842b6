"""What is found in a run, and the tips that come of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal["strategy", "optimization", "recovery"]
Status = Literal["live", "trial", "draft", "outdone", "rolled_back", "denied", "removed", "retired"]


@dataclass(frozen=True, slots=True)
class Saving:
    """For one run, estimated from the share of its calls that were wasted. None means not measured."""

    calls: float | None = None
    usd: float | None = None
    seconds: float | None = None


@dataclass(frozen=True, slots=True)
class Finding:
    kind: Kind
    pattern: str
    """The same in every run that teaches this lesson."""
    advice: str
    gist: str = ""
    """The free text that tells lessons of one pattern apart, and that near-duplicates nearly share."""
    topic: str = ""
    """Lessons on one topic contradict each other."""
    tool: str = ""
    saving: Saving = field(default_factory=Saving)


@dataclass(frozen=True, slots=True)
class Fault:
    """An entry of the error registry, in one run."""

    tool: str | None
    error: str
    fix: str | None = None


@dataclass(frozen=True, slots=True)
class Review:
    grade: int
    """From 1, failed, to 5, clean at the first try."""
    note: str
    triggers: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    faults: tuple[Fault, ...] = ()
    words: tuple[str, ...] = ()
    """Those of the task, without its particulars."""
    list_tools: tuple[str, ...] = ()
    """Tools that took a list."""


@dataclass(frozen=True, slots=True)
class Effect:
    """What having the tip does to the score and the cost, as fractions, by screening on search cases."""

    gain: float
    spread: float
    cost_rise: float | None
    trials: int
    at: str


@dataclass(frozen=True, slots=True)
class Tip:
    id: str
    kind: str
    domain: str | None
    trigger: str
    text: str
    status: Status = "draft"
    reason: str = ""
    effect: Effect | None = None
    saving: Saving | None = None
    runs: int = 0
    sources: tuple[str, ...] = ()
    """The ids of the runs that it came from."""
    removal: str | None = None
    """Why the next run will try the agent without this live tip."""

    @property
    def entry(self) -> dict[str, Any]:
        """As it stands in agent.yaml."""
        trigger = {"trigger": self.trigger} if self.trigger else {}
        return {"kind": self.kind, "domain": self.domain, **trigger, "text": self.text}


@dataclass(frozen=True, slots=True)
class KnownError:
    domain: str | None
    tool: str | None
    error: str
    runs: int
    mended: int
    fix: str | None
    last_seen: str


@dataclass(frozen=True, slots=True)
class GradedRun:
    id: str
    at: str
    domain: str | None
    input: str
    grade: int
    note: str
    triggers: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Merge:
    kept: str
    merged: str
    text: str
    live: bool = False
    """Both are in agent.yaml, so the second is retired, and leaves by the gate."""


@dataclass(frozen=True, slots=True)
class Learned:
    grades: dict[int, int]
    """How many of the runs that were new got each grade."""
    sealed: int
    """Runs that were passed over because they were on a sealed case."""
    drafted: int
    calls: int
    usd: float | None
    problem: str | None
    """Why the model reworded fewer drafts than it could have."""
    tips: list[Tip]
