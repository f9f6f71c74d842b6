"""Each tip's status and measured effect, from the trace and agent.yaml."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any

from keepgate.config.edits import split
from keepgate.config.files import read_config
from keepgate.project.folder import Folder
from keepgate.records import Config
from keepgate.tips.records import Effect, Status, Tip
from keepgate.tips.store import Draft, TipStore, tip_id
from keepgate.trace import Event, Trace

if TYPE_CHECKING:
    from keepgate.tips.settings import TipsSettings

PROPOSER = "tips"
_ORDER = ("live", "trial", "draft", "outdone", "rolled_back", "denied", "removed", "retired")
_STATUS_AFTER: dict[str, Status] = {"carried": "trial", "rolled_back": "rolled_back", "released": "removed"}
_REASONS = {
    "trial": "It is being screened, or waits for the gate.",
    "removed": "It was live, and has been taken out.",
}


@dataclass(frozen=True, slots=True)
class _Account:
    """The trace's latest word on an edit."""

    event: Event
    verdict: str
    body: Mapping[str, Any]


def list_tips(folder: Folder, *, sources: bool = True) -> list[Tip]:
    """Every tip with its status and effect: live ones first, then drafts in the order of their turn.

    Without `sources`, the ids of each tip's runs are left out, which is quicker where there are millions.
    """
    from keepgate.project.settings import read_settings
    from keepgate.tips.settings import TipsSettings

    settings = read_settings(folder.settings).tips if folder.settings.exists() else TipsSettings()
    with TipStore(folder) as store, folder.trace() as trace:
        return Standing(store, trace, read_config(folder.agent), settings).tips(
            store.sources() if sources else {}
        )


class Standing:
    def __init__(self, store: TipStore, trace: Trace, config: Config, settings: TipsSettings) -> None:
        self._store, self._settings = store, settings
        self.drafts = {draft.id: draft for draft in sorted(store.drafts(), key=_turn) if draft.text}
        self.live = live_entries(config, list(self.drafts.values()))
        self._retired = retirements(trace)
        self._trace = trace

    # Both read every decision, so they wait until a tip that has been proposed asks for them.

    @cached_property
    def _accounts(self) -> dict[str, _Account]:
        in_order = sorted(_accounts(self._trace), key=lambda account: account.event.id)
        return {account.body["id"]: account for account in in_order}

    @cached_property
    def denials(self) -> dict[str, Event]:
        """The latest of each tip, which the rationale of its proposal names."""
        denied = self._trace.events("decision", verdicts=["denied"], holding=f'"proposer":"{PROPOSER}"')
        own = [event for event in denied if event.body.get("proposer") == PROPOSER]
        return {event.body["rationale"].split()[1].rstrip(":"): event for event in reversed(own)}

    def tips(self, sources: Mapping[str, Sequence[str]]) -> list[Tip]:
        tips = {id: draft.tip(sources.get(id, ())) for id, draft in self.drafts.items()}
        for id, entry in self.live.items():
            trigger, text = str(entry.get("trigger") or ""), str(entry["text"])
            written = Tip(id, str(entry.get("kind") or "strategy"), entry.get("domain"), trigger, text)
            tips[id] = self._as_live(replace(tips.get(id, written), trigger=trigger), entry)
        tips |= {id: self._as_draft(tip) for id, tip in tips.items() if id not in self.live}
        tips |= self._outdone(tips) | self._answered(tips)
        return sorted(tips.values(), key=lambda tip: _ORDER.index(tip.status))

    def _as_draft(self, tip: Tip) -> Tip:
        draft = self.drafts[tip.id]
        account = self._accounts.get(addition_id(tip.entry)) if draft.offered else None
        tip = replace(tip, effect=_effect(account, 1))
        if retired := self._retired.get(tip.id):
            return replace(tip, status="retired", reason=retired)
        denial = self.denials.get(tip.id) if draft.offered else None
        if denial and (account is None or denial.id > account.event.id):
            return replace(tip, status="denied", reason=denial.body["reason"])
        status = _STATUS_AFTER.get(account.verdict) if account else None
        if account is None or status is None:
            return tip
        if status == "rolled_back" and draft.runs >= 2 * draft.offered + 2:
            return replace(tip, reason="It was rolled back, and its runs have doubled since.")
        return replace(tip, status=status, reason=_REASONS.get(status) or account.body["reason"])

    def _as_live(self, tip: Tip, entry: Mapping[str, Any]) -> Tip:
        added, removed = self._accounts.get(addition_id(entry)), self._accounts.get(removal_id(entry))
        effects = filter(None, (_effect(added, 1), _effect(removed, -1)))
        tip = replace(tip, status="live", effect=max(effects, key=lambda effect: effect.at, default=None))
        if added and added.verdict == "released":
            tip = replace(tip, reason=f"Released by decision {added.event.id}.")
        return replace(tip, removal=self._retired.get(tip.id) or self._doubt(tip))

    def _doubt(self, tip: Tip) -> str | None:
        if (effect := tip.effect) is None:
            return "Its effect has not been measured."
        if effect.gain <= 0 and (effect.cost_rise or 0) >= 0:
            return "It no longer raises the score or lowers the cost."
        if datetime.now(UTC) - datetime.fromisoformat(effect.at) >= timedelta(
            days=self._settings.recheck_days
        ):
            return f"It was last measured on {effect.at[:10]}."
        if tip.kind != "strategy" and (repeats := self._settings.triggers.repeats):
            times, before, since = self._store.rates(tip.id, effect.at)
            if times >= repeats and since >= before / 2:
                return f"What it warns of has happened {times} more times."
        return None

    def _outdone(self, tips: Mapping[str, Tip]) -> dict[str, Tip]:
        """Of lessons that contradict each other, only the one that worked best is proposed."""
        rivals: dict[tuple[str | None, str], list[Draft]] = {}
        for draft in self.drafts.values():
            if draft.topic and tips[draft.id].status in ("live", "trial", "draft"):
                rivals.setdefault((draft.domain, draft.topic), []).append(draft)
        changed = {}
        for drafts in rivals.values():
            best = max(drafts, key=lambda draft: (draft.worked / (draft.runs + 1), draft.runs))
            reason = f"Tip {best.id} contradicts it, and has worked better."
            for tip in (tips[draft.id] for draft in drafts if draft is not best):
                live = tip.status == "live"
                changed[tip.id] = (
                    replace(tip, removal=tip.removal or reason)
                    if live
                    else replace(tip, status="outdone", reason=reason)
                )
        return changed

    def _answered(self, tips: Mapping[str, Tip]) -> dict[str, Tip]:
        """A warning about an error gives way to a tip that mends it."""
        reason = "Another run mended this error."
        return {
            id: replace(tips[id], status="outdone", reason=reason)
            for id in self._store.answered()
            if id in tips and tips[id].status in ("trial", "draft")
        }


def live_entries(config: Config, drafts: Sequence[Draft]) -> dict[str, dict[str, Any]]:
    """The tips in a config by id. One that `learn` did not draft is named by its content."""
    ids = {
        (draft.domain or "", draft.text): draft.id for draft in sorted(drafts, key=lambda d: bool(d.offered))
    }
    listed = config.get("tips")
    found: dict[str, dict[str, Any]] = {}
    for entry in listed if isinstance(listed, list) else ():
        if isinstance(entry, dict) and "text" in entry:
            content = (str(entry.get("domain") or ""), str(entry["text"]))
            id = ids.get(content) or tip_id(*content)
            found[tip_id(id, len(found)) if id in found else id] = entry
    return found


def addition_id(entry: Mapping[str, Any]) -> str:
    """The id of the edit that appends this tip, which is the same on every version."""
    return split({"tips": []}, [], {"tips": [entry]})[0].id


def removal_id(entry: Mapping[str, Any]) -> str:
    return split({"tips": [entry]}, [], {"tips": []})[0].id


def retire(trace: Trace, id: str, who: str, reason: str) -> None:
    trace.append("retire", {"tip": id, "who": who, "reason": reason}, key=f"retire:{id}")


def retirements(trace: Trace) -> dict[str, str]:
    return {
        e.body["tip"]: f"Retired by {e.body['who']}. {e.body['reason']}".strip()
        for e in trace.events("retire")
    }


def _turn(draft: Draft) -> tuple[int, float]:
    """Lessons that say what to do come before those that only warn, and those before praise."""
    known_fix = draft.kind == "optimization" or (draft.kind == "recovery" and draft.worked > 0)
    return (0 if known_fix else 1 if draft.kind == "recovery" else 2), -draft.runs


def _accounts(trace: Trace) -> Iterator[_Account]:
    end = next((event for event in trace.events("end") if event.body.get("purpose") == "run"), None)
    for event in trace.events(
        "decision", verdicts=["kept", "rolled_back", "released"], holding='"scope":"tips"'
    ):
        edits = [event.body["edit"]] if "edit" in event.body else event.body.get("edits", ())
        under_way = event.verdict == "kept" and event.id > (end.id if end else 0)
        verdict = "carried" if under_way else str(event.verdict)
        yield from (_Account(event, verdict, edit) for edit in edits if edit["scope"] == "tips")
    if end:
        yield from (_Account(end, "carried", edit) for edit in end.body["carried"] if edit["scope"] == "tips")


def _effect(account: _Account | None, sign: int) -> Effect | None:
    """The effect of removing a tip is that of having it, the other way round."""
    if account is None or not (edit := account.body)["trials"]:
        return None
    rise = None if edit["cost_rise"] is None else sign * edit["cost_rise"]
    return Effect(sign * edit["gain"], edit["spread"], rise, edit["trials"], account.event.at)
