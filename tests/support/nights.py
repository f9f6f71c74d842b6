"""The search and the gate on a simulated agent, without the graph: one run, or one a night."""

from collections import deque
from dataclasses import dataclass

from keepgate.gate import Look, Row, Rules, level_of
from keepgate.records import Case, Outcome
from keepgate.search import MEMORY, Search, Standing, Terms


def anything(mixture):
    return True


@dataclass(frozen=True)
class Verdict:
    verdict: str
    standing: Standing
    calls: int
    gain: float  # the truth about the candidate, against the version that was live


class Project:
    """What lasts from run to run: the edits, the latest observations, the live version, the looks spent."""

    def __init__(self, agent, *, concurrency=32, pool=None, fits=anything):
        self.agent, self.concurrency, self.pool, self.fits = agent, concurrency, pool, fits
        self.sealed = range(int(0.4 * agent.cases))
        self.cases = [str(n) for n in range(len(self.sealed), agent.cases)]
        self.entries, self.status, self.history = {}, {}, deque(maxlen=MEMORY)
        self.live, self.looks, self.runs, self.spent, self.verdicts = (), 0, 0, 0, []

    def terms(self):
        return Terms(len(self.sealed), level_of(self.looks + 1), Rules(), 3 if self.live else 2)

    def resume(self):
        self.runs += 1
        search = Search(
            self.cases, self.terms(), seed=self.runs, concurrency=self.concurrency, pool=self.pool
        )
        for id, entry in self.entries.items():
            search.add(entry, self.status[id])
        for observation in self.history:
            search.observe(*observation)
        return search

    def run(self, budget):
        search, self.spent = self.resume(), 0
        standing = self.screen(search, budget)
        if search.worth_a_look(budget - self.spent):
            self.look(standing, budget)
        return search

    def screen(self, search, budget):
        standing, dry = search.refit(self.fits), False
        while not search.over(self.spent, budget - self.spent, dry):
            if wanted := search.wanted(self.spent, budget - self.spent):
                dry = not sum(self.propose(search, standing.best) for _ in range(wanted))
            for trial in search.plan(self.spent, budget - self.spent, self.fits):
                self.history.append((trial, *self.agent.run(trial.mixture, int(trial.case))))
                search.observe(*self.history[-1])
                self.spent += 1
            standing = search.refit(self.fits)
            self.status |= {estimate.id: "dropped" for estimate in standing.dropped}
        return standing

    def propose(self, search, best):
        self.spent += self.agent.charge
        new = [e for e in self.agent.propose(best, search.failures(3)) if e.id not in self.entries]
        for entry in new:
            self.entries[entry.id], self.status[entry.id] = entry, "open"
            search.add(entry)
        return len(new)

    def look(self, standing, budget):
        terms, start = self.terms(), self.spent
        candidate = tuple({self.entries[e].factor: e for e in (*self.live, *standing.best)}.values())
        total = min(terms.sealed, int((budget - start) / terms.calls_a_case))
        look = Look(total, terms.level, terms.rules)
        for n in self.sealed[:total]:
            sides = [self.outcome(candidate, n), self.outcome(self.live, n)]
            look.add(Row(Case(str(n), "", "", "sealed"), *sides, self.outcome((), n) if self.live else None))
            if look.decided:
                break
        verdict, gain = (
            look.judgement().verdict,
            self.agent.truth(candidate)[0] - self.agent.truth(self.live)[0],
        )
        self.verdicts.append(Verdict(verdict, standing, self.spent - start, gain))
        self.looks += 1
        if verdict == "released":
            self.status |= dict.fromkeys(self.live, "dropped") | dict.fromkeys(candidate, "live")
            self.live, self.looks = candidate, 0

    def outcome(self, mixture, case):
        self.spent += 1
        score, cost = self.agent.run(mixture, case)
        return Outcome("ok", score, cost=cost)

    def result(self):
        """The live version's true gain, and its rise in cost."""
        (score, cost), (first_score, first_cost) = self.agent.truth(self.live), self.agent.truth(())
        return score - first_score, cost / first_cost - 1
