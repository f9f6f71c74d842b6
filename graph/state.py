"""What passes between nodes. It is small and plain, and nothing in it is trusted."""

from typing import Any, TypedDict

from keepgate.loop.ideas import Proposal
from keepgate.records import Config

Update = dict[str, Any]


class Input(TypedDict, total=False):
    max_calls: int | None
    max_usd: float | None
    max_minutes: float | None
    candidate: dict[str, Any] | None
    """One candidate to judge, in place of a search."""
    dry_run: bool


class State(Input, total=False):
    run: str
    round: int
    searching: bool

    working: Config
    """The released config with the kept edits and, between `apply` and its outcome, those under trial."""
    kept: list[str]

    proposals: list[Proposal]
    asked: list[str]
    """Questions to proposers whose answers the next round collects."""

    token: str | None
    """The checkpoint before this round's `apply`."""
    first_token: str | None
    """The checkpoint before anything was applied."""

    best: list[str]
    losers: list[dict[str, Any]]
    errors: int
    """Rounds in a row in which evaluation broke."""

    verdict: str
    reason: str
    decision: int | None
    calls: int
