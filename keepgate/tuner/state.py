"""Where the tuner stands at some moment, read from the trace and production's runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import closing
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Any

from keepgate.firewall import load_policy
from keepgate.project.folder import Folder
from keepgate.project.history import waiting
from keepgate.project.settings import read_settings
from keepgate.project.versions import current
from keepgate.runs.records import ObservedRun
from keepgate.runs.store import RunStore
from keepgate.trace import Event, Trace
from keepgate.tuner import recent, schedule
from keepgate.tuner.holds import acts_of, holds_of
from keepgate.tuner.path import PURPOSE, Step, path_of
from keepgate.tuner.schedule import day_of, values_of


class State:
    def __init__(self, folder: Folder, trace: Trace, now: datetime) -> None:
        self.folder, self.trace, self.now, self.today = folder, trace, now, day_of(now)
        self.project = read_settings(folder.settings)
        self.settings, self.policy = self.project.tune, load_policy(folder.policy)
        self.live = current(folder, trace)
        self.tunable = schedule.tunable(self.policy, self.live.config)
        self.path, self.acts = path_of(trace), acts_of(trace)
        self.holds = holds_of(self.path, self.acts, self.live.lock.held)
        self._reset = next((e for e in trace.events("steer") if e.body["action"] == "reset"), None)
        self.tunings = list(trace.events("tuning", after=self._reset.id if self._reset else 0))
        """Since the last reset, newest first."""

    def stage(self) -> tuple[str, str]:
        """Its name, and what it means for a person."""
        if self.pending:
            see = f"See `keepgate show --decision {self.pending.id}`, then approve or reject it."
            return "waiting", f"Version {self.pending.version} waits for a person. {see}"
        if not self.tunable:
            return (
                "off",
                "The policy gives `bounds` to no number under `params`, so there is nothing to tune.",
            )
        if all(name in self.holds and self.holds[name].how != "answered" for name in self.tunable):
            return "frozen", "A person holds every parameter. `keepgate tune unfreeze` frees them."
        with closing(self._runs(self._reset.body["now"] if self._reset else None)) as runs:
            if lacking := schedule.warming_up((run.at for run in runs), self.today, self.settings):
                return "warming_up", f"{lacking} The count began at the reset." if self._reset else lacking
        if self._last_end() in ("unfinished", "abandoned", "error"):
            return "due", "The last tuning came to no verdict. `keepgate tune run` takes it up again."
        if self.next_day and self.today < self.next_day:
            return "resting", f"The next tuning is due on {self.next_day}."
        return "due", "A tuning is due: `keepgate tune run`."

    @cached_property
    def pending(self) -> Event | None:
        """A decision about another version than the live one can no longer be approved."""
        event = waiting(self.trace)
        return event if event and event.body["base"] == self.live.version else None

    def suggested(self) -> dict[str, Any] | None:
        return values_of(self.trace.config(str(self.pending.version))) if self.pending else None

    @cached_property
    def last_run(self) -> Event | None:
        return next((e for e in self.trace.events("run") if e.body["request"]["purpose"] == PURPOSE), None)

    @property
    def last_day(self) -> date | None:
        return day_of(self.tunings[0].body["now"]) if self.tunings else None

    @property
    def next_day(self) -> date | None:
        return self.last_day and schedule.next_day(self.last_day, self.settings)

    @property
    def regime_since(self) -> date | None:
        if self.tunings and (since := self.tunings[0].body["since"]):
            return date.fromisoformat(since)
        return day_of(self._reset.body["now"]) if self._reset else None

    @property
    def unanswered(self) -> str | None:
        """A regime change at which no person has yet said yes or no. Until one does, nothing moves alone."""
        answer = max((act.event for act in self.acts if act.action in ("approve", "reject")), default=0)
        return next((e.body["change"] for e in self.tunings if e.body["change"] and e.id > answer), None)

    def reach(self, *, manual: bool) -> dict[str, list[float]]:
        """Where a person decides anyway, an earlier answer is open again."""
        held = {name for name, hold in self.holds.items() if not (manual and hold.how == "answered")}
        ranges = schedule.reach(self.policy, self.live.config, self._moved())
        return {name: bounds for name, bounds in ranges.items() if name not in held}

    def unfinished_cases(self) -> str | None:
        """The file of a tuning that was cut off in this period. With the same cases, the loop resumes it."""
        if self._last_end() != "unfinished" or (self.next_day and self.today >= self.next_day):
            return None
        file: str = self.tunings[0].body["cases"]
        same = self.tunings[0].version == self.live.version
        return file if same and (self.folder.root / file).is_file() else None

    def openers(self, days: int) -> Iterator[ObservedRun]:
        """Production's runs in the last so many days, one for each conversation."""
        return recent.openers(self._runs((self.today - timedelta(days - 1)).isoformat()))

    def recent_runs(self) -> Iterator[ObservedRun]:
        """Of today's values. Answers known from others were picked for suiting those, and would pull back."""
        step = self.path[-1]
        versions = {str(event.version) for event in self.trace.events("version")}
        same = {version: values_of(self.trace.config(version)) == step.values for version in versions}
        changed = self._on_the_clock(step) if step.by != "start" else None
        for run in self.openers(recent.PERIODS * self.settings.period_days):
            if same.get(str(run.version), changed is None or datetime.fromisoformat(run.at) >= changed):
                yield run

    def _runs(self, since: str | None) -> Generator[ObservedRun, None, None]:
        with RunStore(self.folder) as store:
            for run in store.read(since=since, source="production"):
                if day_of(run.at) <= self.today:
                    yield run

    def _on_the_clock(self, step: Step) -> datetime:
        """The trace keeps real time. A tuning notes how far the tuner's clock is from it."""
        tuning = next((e for e in self.trace.events("tuning") if e.id < step.event), None)
        moment = datetime.fromisoformat(step.at)
        if tuning is None:
            return moment
        return moment + (datetime.fromisoformat(tuning.body["now"]) - datetime.fromisoformat(tuning.at))

    def _moved(self) -> dict[str, float]:
        """How far the tuner has moved each parameter in the period that ends today, both ways added up."""
        moved: dict[str, float] = defaultdict(float)
        for step in (step for step in self.path if step.by == PURPOSE):
            if self.today < schedule.next_day(day_of(self._on_the_clock(step)), self.settings):
                for name, (before, after) in step.moves.items():
                    moved[name] += abs(after - before)
        return moved

    def _last_end(self) -> str | None:
        """How the last tuning's run ended: `unfinished` if it has not, None if there was no need for one."""
        if not (self.tunings and self.tunings[0].body["bounds"]):
            return None
        end = self.trace.get(f"end:{self.last_run.run}") if self.last_run else None
        return str(end.body["verdict"]) if end and end.id > self.tunings[0].id else "unfinished"
