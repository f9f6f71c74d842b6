"""Acting on a finding: revert, alert or promote, each once and on the record."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Literal

from keepgate.alerts import alert
from keepgate.errors import KeepgateError
from keepgate.project.folder import Folder
from keepgate.project.reverting import revert
from keepgate.project.settings import Settings, read_settings
from keepgate.project.versions import current
from keepgate.runs.store import RunStore
from keepgate.trace import Event, Trace
from keepgate.watch.finding import Evidence, Finding, find
from keepgate.watch.rulings import promote
from keepgate.watch.subject import WHO, Subject, subject_of
from keepgate.watch.tally import Tally

_WAIT = 120.0
_MOVED_ON = "The live version changed while it was being judged. The next look judges the new one."


@dataclass(frozen=True)
class Watched:
    action: Literal["none", "reverted", "alert"]
    reason: str
    version: str
    """What is live now."""
    evidence: Evidence | None = None
    promoted: bool = False
    problem: str | None = None
    """What went wrong on the side, such as a webhook that could not be reached."""


class Watcher:
    """Holds no file open between looks, and reads only new runs."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._tally: Tally | None = None
        self._restored: Event | None = None

    def look(self) -> Watched:
        settings = read_settings(self._folder.settings)
        with self._folder.exclusive("watch", _WAIT), self._folder.trace() as trace:
            watched = self._judge(trace, settings)
            problem = self._deliver(trace, settings.webhook)
        return replace(watched, problem=watched.problem or problem)

    def follow(self, every: float) -> Iterator[Watched]:
        """The first look, and then each one with news."""
        watched, problem = self.look(), None
        told: set[str] = set()
        version = watched.version
        while True:
            if watched.version != version or watched.action == "reverted":
                version, told = watched.version, set()
            if not told.issuperset(news := _news(watched)) or watched.problem not in (None, problem):
                yield watched
            told, problem = told | news, watched.problem
            time.sleep(every)
            try:
                watched = self.look()
            except KeepgateError as error:
                # A file in the middle of a person's save must not end the watch.
                watched = Watched(
                    "none", "The live version could not be judged.", version, problem=str(error)
                )

    def _judge(self, trace: Trace, settings: Settings) -> Watched:
        live = current(self._folder, trace)
        subject = subject_of(trace, live)
        if subject is None:
            return Watched("none", "No version came before this one to compare it with.", live.version)
        if subject.origin == "retreat":
            reason = (
                f"Watch went back to this version from {subject.baseline}. It waits for the next release."
            )
            return Watched("none", reason, live.version)
        restored = trace.last("restore")
        if self._tally is None or (self._tally.subject, self._restored) != (subject, restored):
            self._tally, self._restored = Tally(subject), restored
        with RunStore(self._folder) as store:
            self._tally.catch_up(store)
        return self._act(trace, subject, find(self._tally, settings.gate, settings.watch))

    def _act(self, trace: Trace, subject: Subject, finding: Finding) -> Watched:
        reason, evidence = finding.reason, finding.evidence
        match finding.advice:
            case "revert":
                return self._revert(trace, subject, finding)
            case "alert":
                _announce(trace, subject, "regression", reason, evidence)
                return Watched("alert", reason, subject.version, evidence)
            case "promote":
                reason += " Everyone gets it now."
                if promote(self._folder, trace, subject.version, WHO, reason, {"watch": asdict(evidence)}):
                    return Watched("none", reason, subject.version, evidence, promoted=True)
        return Watched("none", finding.reason, subject.version, evidence)

    def _revert(self, trace: Trace, subject: Subject, finding: Finding) -> Watched:
        reason, evidence, problem = f"{finding.reason} It was reverted.", finding.evidence, None
        details = {"watch": asdict(evidence)}
        try:
            revert(
                self._folder,
                trace,
                None,
                who=WHO,
                reason=reason,
                expect=subject.version,
                bar=True,
                details=details,
            )
        except KeepgateError as error:
            live = current(self._folder, trace).version
            if live == subject.version:
                raise
            decision = trace.last("decision", verdicts=["reverted"], after=subject.event)
            if decision is None or decision.body["reason"] != reason:
                return Watched("none", _MOVED_ON, live)
            # The files have changed, and what failed came after: telling an applier, say.
            problem = str(error)
        _announce(trace, subject, "reverted", f"{reason} {problem or ''}".strip(), evidence)
        return Watched("reverted", reason, subject.baseline, evidence, problem=problem)

    def _deliver(self, trace: Trace, webhook: str | None) -> str | None:
        """Send the latest alert, unless that has been done. One that fails is tried at the next look."""
        event = trace.last("alert")
        if not webhook or event is None or trace.get(key := f"sent:{event.id}"):
            return None
        # Once the version that it left live is gone, it is no longer news.
        if trace.last("version", after=event.id):
            return None
        body = event.body
        problem = alert(webhook, body["kind"], body["reason"], body["watch"], self._folder.root)
        if problem is None:
            trace.append("sent", {}, key=key)
        return problem


def _news(watched: Watched) -> set[str]:
    """What a look has to say, without its figures."""
    worse = watched.evidence.worse if watched.evidence else []
    return {
        "live",
        *(["promoted"] if watched.promoted else []),
        *(f"{watched.action} {c.name}" for c in worse),
    }


def _announce(trace: Trace, subject: Subject, kind: str, reason: str, evidence: Evidence) -> None:
    """Once for each measure that a version makes worse."""
    body = {"kind": kind, "reason": reason, "watch": asdict(evidence)}
    earlier = trace.events("alert", version=subject.version, after=subject.event)
    told = {
        check["name"]
        for event in earlier
        if event.body["kind"] == kind
        for check in event.body["watch"]["checks"]
        if check["status"] == "worse"
    }
    if any(check.name not in told for check in evidence.worse):
        trace.append("alert", body, version=subject.version)
