"""Reading a project's past from its trace."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from itertools import islice
from typing import Any

from keepgate.config.values import version_of
from keepgate.errors import SetupError
from keepgate.records import Config
from keepgate.trace import Event, Trace

_REVERTS_REMEMBERED = 50
VERDICTS = (
    *("released", "pending", "rejected", "inconclusive", "denied", "error"),
    *("passed", "kept", "rolled_back", "edited", "reverted", "promoted", "unbarred"),
)


@dataclass(frozen=True)
class Decision:
    id: int
    at: str
    verdict: str
    reason: str
    policy_hash: str | None
    version: str | None
    """The config that was judged. An edit's decision has none."""
    run: str | None
    details: dict[str, Any]
    """What applies of: base, proposer, rationale, rule, diff, edit, edits, evidence, who."""

    @classmethod
    def of(cls, event: Event) -> Decision:
        details = dict(event.body)
        reason, policy_hash = details.pop("reason"), details.pop("policy_hash")
        return cls(
            event.id, event.at, str(event.verdict), reason, policy_hash, event.version, event.run, details
        )


@dataclass(frozen=True)
class Version:
    version: str
    config: Config
    since: str | None
    """When it last went live. None for a config that never did."""
    how: str | None
    """`first`, `released`, `edited`, `reverted` or `pulled`."""
    why: str
    decision: Decision | None


def decisions(trace: Trace, limit: int | None, verdicts: Sequence[str] = ()) -> list[Decision]:
    if unknown := set(verdicts) - set(VERDICTS):
        raise SetupError(f"{min(unknown)!r} is not a verdict. Use one of {', '.join(VERDICTS)}.")
    return [Decision.of(event) for event in islice(trace.events("decision", verdicts=verdicts), limit)]


def decision(trace: Trace, number: int) -> Decision:
    event = trace.numbered(number) if 0 < number < 2**63 else None
    if event is None or event.kind != "decision":
        raise SetupError(f"There is no decision {number}. See `keepgate log`.")
    return Decision.of(event)


def waiting(trace: Trace) -> Event | None:
    """The decision that waits for a person. A newer one takes the place of an older."""
    pending = trace.last("decision", verdicts=["pending"])
    return None if pending is None or trace.get(f"verdict:{pending.run}:{pending.version}") else pending


def undone_edits(trace: Trace) -> set[str]:
    """The edits that people's latest reverts took out."""
    reverts = islice(trace.events("decision", verdicts=["reverted"]), _REVERTS_REMEMBERED)
    return {id for event in reverts for id in event.body["undone"]}


def version_named(trace: Trace, name: str) -> Version:
    config = trace.config(name)
    version = version_of(config)
    if event := trace.last("version", version=version):
        return version_of_event(trace, event)
    return Version(version, config, None, None, "It was proposed, and has never been live.", None)


def version_at(trace: Trace, moment: str | date) -> Version:
    event = trace.last("version", until=_instant(moment))
    if event is None:
        raise SetupError(f"The trace begins after {moment}, so it cannot say what was live then.")
    return version_of_event(trace, event)


def version_of_event(trace: Trace, event: Event) -> Version:
    how, version = event.body["how"], str(event.version)
    made = decision(trace, event.body["decision"]) if event.body["decision"] else None
    why = {
        "first": "It was in agent.yaml when keepgate first saw the project.",
        "pulled": "It came with keepgate.lock from another copy of the project, whose trace says why.",
    }
    return Version(version, trace.config(version), event.at, how, made.reason if made else why[how], made)


def _instant(moment: str | date) -> str:
    """As the trace writes times. A day means its end, and a time without a zone is UTC."""
    text = moment.strip() if isinstance(moment, str) else moment.isoformat()
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError:
        raise SetupError(f"{text!r} is not a date. Write it as 2027-01-31 or 2027-01-31T14:30Z.") from None
    if len(text) <= len("2027-01-31"):
        parsed = datetime.combine(parsed.date(), time.max)
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).astimezone(UTC).isoformat(timespec="milliseconds")
