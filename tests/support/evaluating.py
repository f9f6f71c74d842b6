"""The worker's parts in the test's own process, which saves a run's seconds of imports."""

import uuid
from dataclasses import dataclass

from keepgate.evaluation.evaluator import Evaluator
from keepgate.evaluation.messages import Comparison, Question, Setup
from keepgate.project.settings import Budget, Settings
from keepgate.records import Case

OLD, NEW = {"system_prompt": "old"}, {"system_prompt": "new"}
PRICE = {"input": 1000, "output": 0}
"""A tenth of a cent a token."""
ROOM = {
    "permitted": [
        {"kind": "prompt_mutation", "scope": "system_prompt", "max_diff_lines": 8, "vocabulary": None}
    ]
}


def cases(count, start=0):
    return [Case(f"k{n:05}", str(n), "right", "sealed") for n in range(start, start + count)]


@dataclass
class Bench:
    evaluator: Evaluator

    @property
    def spend(self):
        return self.evaluator.ledger.spend()

    async def screen(self, count, config=OLD, start=0):
        return await self.evaluator.screen([(config, cases(count, start))])

    async def compare(self, count, candidate=NEW, **more):
        sides = {"candidate": candidate, "released": OLD}
        return await self.evaluator.compare(Comparison(sides, cases(count), 0.03, **more))

    async def propose(self, name, failure="It broke."):
        await self.evaluator.load([name])
        failures = {"k": {"input": failure, "target": "right", "output": "wrong"}}
        await self.evaluator.ask([question := Question(uuid.uuid4().hex, name, OLD, [], failures, [])])
        return (await self.evaluator.answers([question.key]))[0]


def bench(root, *, run=None, caps=None, **settings):
    """A run of its own, unless `run` names an earlier one."""
    (root / "checkpoints").mkdir(exist_ok=True)
    given = Settings.model_validate({"target": "chat", "cases": "unused", **settings})
    budget = Budget(**caps or {})
    return Bench(Evaluator(Setup(root, run or uuid.uuid4().hex, given, "code", budget, False, OLD, ROOM, 0)))


def model(endpoint, **more):
    return {"name": "test-model", "base_url": endpoint.url, "price": PRICE, **more}


def statuses(outcomes):
    return {outcome and outcome.status for outcome in outcomes}
