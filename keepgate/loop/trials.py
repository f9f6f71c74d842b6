"""One round of screening: planned, written down, run by the worker, and observed."""

from __future__ import annotations

from collections import Counter
from concurrent.futures import Future
from itertools import groupby, islice
from typing import TYPE_CHECKING, Any

from keepgate.errors import EvaluationError
from keepgate.loop.memory import Observation
from keepgate.project.inputs import case_digest
from keepgate.records import Outcome
from keepgate.search import Trial

if TYPE_CHECKING:
    from keepgate.loop.run import Run

_LONGEST_OUTPUT = 2000


class Trials:
    def __init__(self, run: Run) -> None:
        self._run, self._pool = run, run.pool
        self._sent: list[tuple[dict[int, Trial], Future[Any]]] = []
        self._last_sent = 0
        self.suspects: set[str] = set()
        """The edits that were running in the latest round."""
        self.exhausted = False

    def screen(self, round: int) -> dict[str, int]:
        """Run a round's trials, and count their outcomes by status."""
        run, pool = self._run, self._pool
        # The plan is on disk before any call, so a resumed round asks for the results it has paid for.
        if not pool.memory.planned(run.id, round):
            plan = pool.plan(run.spent, run.left)
            pool.memory.plan(run.id, round, plan, [case_digest(pool.cases[t.case]) for t in plan])
        trials = pool.memory.unfinished(self._last_sent)
        self._last_sent = max(trials, default=self._last_sent)
        self.suspects = {id for trial in trials.values() for id in trial.mixture}
        # The last calls stay in flight while the graph refits and proposes.
        ahead = min(3 * run.settings.calls_at_once // 2, 3 * len(trials) // 5) if run.overlaps else 0
        try:
            with run.worker.staging():
                self._send(dict(islice(trials.items(), len(trials) - ahead)))
                self._send(dict(islice(trials.items(), len(trials) - ahead, None)))
                return self.collect(leave=1 if ahead else 0)
        except EvaluationError:
            self._sent.clear()
            pool.memory.finish({}, pool.memory.unfinished(0))
            raise

    def collect(self, leave: int = 0) -> dict[str, int]:
        outcomes: list[Outcome] = []
        while len(self._sent) > leave:
            trials, future = self._sent.pop(0)
            done = {n: o for n, o in zip(trials, self._run.worker.wait(future), strict=True) if o is not None}
            self.exhausted = self.exhausted or len(done) < len(trials)
            observations = {n: _observation(trials[n], outcome) for n, outcome in done.items()}
            self._pool.memory.finish(observations, trials.keys() - done.keys())
            for observation in observations.values():
                self._pool.observe(observation)
            outcomes += done.values()
        counts = Counter(outcome.status for outcome in outcomes)
        if not counts["ok"] and (broken := [o for o in outcomes if o.status != "outage"]):
            raise EvaluationError(f"None of {len(outcomes)} calls could be scored: {broken[0].error}")
        return {str(status): count for status, count in counts.items()}

    def _send(self, planned: dict[int, Trial]) -> None:
        pool = self._pool
        # A plan from before a crash may hold a case that has gone, or an edit that is now forbidden.
        trials = {n: t for n, t in planned.items() if t.case in pool.cases and pool.fits(t.mixture)}
        pool.memory.finish({}, planned.keys() - trials.keys())
        if trials:
            groups = groupby(trials.values(), key=lambda trial: trial.mixture)
            work = [(pool.config(mixture), [pool.cases[t.case] for t in group]) for mixture, group in groups]
            self._sent.append((trials, self._run.worker.submit("screen", work)))


def _observation(trial: Trial, outcome: Outcome) -> Observation:
    score = 0.0 if outcome.status == "crashed" else outcome.score
    cost = outcome.tokens if outcome.cost is None else outcome.cost
    output = (outcome.output or outcome.error or "")[:_LONGEST_OUTPUT] if score != 1 else ""
    lapse = max((x for x in (outcome.refused, outcome.hallucinated) if x is not None), default=None)
    return Observation(trial, score, cost if cost is not None and cost >= 0 else None, lapse, output)
