"""One run, as its nodes see it. Everything here can be built again from disk after a crash."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property
from typing import Any

from keepgate.errors import SetupError
from keepgate.evaluation.messages import Setup, Spend
from keepgate.evaluation.outside import generation
from keepgate.gate import DRY_RUN_LEVEL, level_of
from keepgate.loop.boundary import Boundary
from keepgate.loop.ideas import Ideas
from keepgate.loop.looks import MOST_CASES, looks_spent
from keepgate.loop.memory import Memory
from keepgate.loop.opening import budget_of, open_run
from keepgate.loop.pool import Pool
from keepgate.loop.request import OnProgress, Progress, Request
from keepgate.loop.supervisor import Supervisor
from keepgate.loop.trials import Trials
from keepgate.project.folder import Folder
from keepgate.project.inputs import digest, fingerprint, read_inputs
from keepgate.project.versions import Released, current
from keepgate.proposers import default_names
from keepgate.search import Search, Terms
from keepgate.trace import Event
from keepgate.tuner.holds import answered

_OVERLAP_WAVES = 30


class Run:
    """Starts what `request` asks for, or, given a run's id, takes that run up again."""

    def __init__(
        self,
        folder: Folder,
        request: Request | str,
        *,
        on_progress: OnProgress | None = None,
        wait: float = 0,
        thread: str | None = None,
    ) -> None:
        self.folder, self._on_progress = folder, on_progress
        self.stage, self.round = "starting", 0
        with ExitStack() as stack:
            stack.enter_context(folder.exclusive("run", wait))
            opened = time.monotonic()
            self.trace = stack.enter_context(folder.trace())
            self._open(request, thread)
            setup = self._setup(time.monotonic() - opened)
            self.worker = stack.enter_context(
                closing(Supervisor(self.trace, setup, self.proposers, self.tell))
            )
            self._resources = stack.pop_all()

    def _open(self, request: Request | str, thread: str | None) -> None:
        trace, live = self.trace, current(self.folder, self.trace)
        if isinstance(request, Request):
            self.event, self.inputs = open_run(self.folder, trace, request, live, thread)
        elif (event := trace.get(f"run:{request}")) and not trace.get(f"end:{request}"):
            self.inputs, self.event = read_inputs(self.folder, event.body["request"]["cases"]), event
        else:
            raise SetupError("This run has ended, or never began. Start a new one from the graph's start.")
        self.id, self.request = str(self.event.run), Request(**self.event.body["request"])
        self.settings, self.cases = self.inputs.settings, self.inputs.cases
        if isinstance(request, Request) and request.calls_per_minute:
            rate = min(request.calls_per_minute, self.settings.calls_per_minute or math.inf)
            self.settings = self.settings.model_copy(update={"calls_per_minute": rate})
        self.budget, self._budget_is_default = budget_of(trace, self.event)
        version = str(self.event.version)
        self.base = Released(trace.config(version), replace(live.lock, version=version))
        sealed = (case.input for case in self.cases.sealed)
        by_a_person = self.request.manual or not self.searches
        settled = () if by_a_person else answered(trace)
        self.boundary = Boundary(self.inputs.policy, self.base, sealed, self.request.bounds, settled)

    def close(self) -> None:
        self._resources.close()

    @property
    def searches(self) -> bool:
        """False for a run that judges one given candidate."""
        return self.request.candidate is None

    # The budget

    @property
    def spend(self) -> Spend:
        return self.worker.spend

    @property
    def calls_a_case(self) -> int:
        """More than one where there is a judge, or repeats."""
        self.worker.ready()
        return self.spend.calls_a_case

    @property
    def spent(self) -> int:
        """In runs of one case, like `left`."""
        each = self.calls_a_case
        return self.spend.calls // each

    @property
    def left(self) -> int:
        each = self.calls_a_case
        return max(self.spend.left // each - self.sides * self.checks, 0)

    @property
    def overlaps(self) -> bool:
        """Whether to keep calls in flight between rounds, at the price of learning a little later."""
        at_once = self.settings.calls_at_once
        roomy = self.spent + self.left >= _OVERLAP_WAVES * at_once
        return bool(self.spend.slow) and at_once > 1 and roomy and not self.settings.applier

    # The look that awaits

    @property
    def sides(self) -> int:
        return 2 if self.base.lock.anchor == self.base.version else 3

    @cached_property
    def checks(self) -> int:
        """The must_pass cases that a look runs beside the sealed ones."""
        return sum(case.must_pass for case in self.cases.search)

    @cached_property
    def level(self) -> float:
        if self.request.dry_run:
            return DRY_RUN_LEVEL
        return level_of(looks_spent(self.trace, self.base.lock, self.cases) + 1)

    @cached_property
    def fingerprint(self) -> str:
        return digest(fingerprint(self.folder, self.settings), generation(self.folder))

    # The search

    @cached_property
    def proposers(self) -> list[str]:
        if not self.searches:
            return []
        model = self.settings.model
        named = self.request.proposers or self.settings.proposers
        if named is not None:
            # Tips are drafted beforehand, so the worker has nothing to run for them.
            return [name for name in dict.fromkeys(named) if name != "tips"]
        return default_names(self.boundary.room(), has_model=model is not None and not model.is_local)

    @cached_property
    def pool(self) -> Pool:
        memory = Memory(self.folder.data / f"search-{self.request.purpose}.db")
        self._resources.callback(memory.close)
        memory.forget_the_oldest()
        if not memory.holds_for(self.base.version, self.fingerprint):
            memory.start_over(self.base.version, self.fingerprint)
        settings, cases = self.settings, self.cases
        terms = Terms(min(len(cases.sealed), MOST_CASES), self.level, settings.gate, self.sides)
        search = Search(
            [case.key for case in cases.search],
            terms,
            seed=self._seed,
            concurrency=settings.calls_at_once,
            pool=1 if settings.applier else settings.search.pool,
        )
        return Pool(memory, search, self.base.config, self.boundary, cases.search)

    @cached_property
    def ideas(self) -> Ideas:
        return Ideas(self)

    @cached_property
    def trials(self) -> Trials:
        return Trials(self)

    # The record

    def record(self, kind: str, key: str, body: Mapping[str, Any], version: str | None = None) -> Event:
        return self.trace.append(kind, body, run=self.id, key=f"{kind}:{self.id}:{key}", version=version)

    def recorded(self, kind: str, key: str) -> Event | None:
        return self.trace.get(f"{kind}:{self.id}:{key}")

    def decide(self, key: str, verdict: str, reason: str, version: str | None = None, **more: Any) -> Event:
        """Record a decision once, however often its node runs."""
        if earlier := self.trace.get(key):
            return earlier
        body = {"reason": reason, "policy_hash": self.inputs.policy.hash, "base": self.base.version, **more}
        event = self.trace.append("decision", body, run=self.id, key=key, verdict=verdict, version=version)
        if "summary" in more and self.searches:
            self.tell(f"{verdict.replace('_', ' ')}: {more['summary']} ({reason.rstrip('.')})")
        elif verdict == "error" and self.searches:
            self.tell(f"error: {reason}")
        return event

    def tell(self, news: str | None = None) -> None:
        if self._on_progress:
            spend = self.spend
            self._on_progress(Progress(self.stage, self.round, spend.cases, spend.calls, spend.usd, news))

    @cached_property
    def _seed(self) -> int:
        # The run's place in the trace, so that tomorrow's run draws other mixtures.
        seed = self.settings.search.seed
        return int(self.id[:8], 16) if seed is None else seed * 1_000_003 + self.event.id

    def _setup(self, waited: float) -> Setup:
        return Setup(
            root=self.folder.root,
            run=self.id,
            settings=self.settings,
            fingerprint=self.fingerprint,
            budget=self.budget,
            usd_is_default=self._budget_is_default,
            released=self.base.config,
            room=self.boundary.room(),
            seed=self._seed,
            seconds_so_far=waited,
        )
