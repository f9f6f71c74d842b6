"""A project's router on the local model, for the rivals and for scoring. `keepgate run` never uses this."""

from __future__ import annotations

import asyncio
import json
import random
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

from comparison.results import Results, digest_of
from comparison.tasks import DRAFT, PROPOSERS, Labelled
from keepgate.cases import load_cases
from keepgate.config.values import merged, version_of
from keepgate.firewall import Firewall, load_policy
from keepgate.models.embeddings import LocalEmbedder
from keepgate.models.neighbours import Neighbours, vote
from keepgate.project.settings import read_settings
from keepgate.proposers import built_in
from keepgate.records import Config
from keepgate.targets.router import router

VOTERS = 5
wait_for = asyncio.new_event_loop().run_until_complete


class Router:
    """The model answers greedily, so a reply is stored by what the model was shown."""

    def __init__(self, folder: Path, results: Results) -> None:
        self._folder, self._results = folder, results
        self._settings = read_settings(folder / "keepgate.yaml")
        self.policy = load_policy(folder / "policies/firewall.yaml")
        path = folder / self._settings.router.neighbours
        self._digest = digest_of([path])
        self._neighbours = Neighbours(load_cases([path]).rows, LocalEmbedder())

    @cached_property
    def _route(self) -> Any:
        return router(self._settings.model, self._settings.router, self._folder)

    def answer(self, config: Config, text: str) -> tuple[str, int]:
        """The label, and the tokens read and written."""
        top_k, cutoff = (config["params"][f"retrieval_{name}"] for name in ("top_k", "similarity_cutoff"))
        shown = len(wait_for(self._neighbours.nearest(text, top_k, cutoff)))
        key = ["reply", self._digest, version_of(config | {"params": {}}), shown, text]
        reply = self._results.remember(key, lambda: wait_for(self._route(config, text)))
        return reply["output"], reply["input_tokens"] + reply["output_tokens"]

    def score(self, config: Config, cases: Sequence[Labelled]) -> tuple[float, float]:
        """Accuracy in points, and tokens a case."""
        answers = [(*self.answer(config, text), label) for text, label in cases]
        return 100 * fmean(said == label for said, _, label in answers), fmean(n for _, n, _ in answers)

    def vote(self, cases: Sequence[Labelled], cutoff: float = -1, otherwise: str | None = None) -> float:
        """The accuracy of the nearest neighbours' vote, with no language model."""
        votes = ((vote(wait_for(self._neighbours.nearest(text, VOTERS, cutoff))), to) for text, to in cases)
        return 100 * fmean((voted or otherwise) == label for voted, label in votes)


class Routing:
    """A task, as the rivals see it."""

    def __init__(self, route: Router, cases: Sequence[Labelled], seed: int) -> None:
        self._router, self._cases, self._draw = route, cases, random.Random(seed)
        self._firewall = Firewall(route.policy, DRAFT)
        self.first, self.cases, self.calls = json.dumps(DRAFT), len(cases), 0

    def run(self, config: str, cases: Sequence[int]) -> list[float]:
        self.calls += len(cases)
        rows = (self._cases[case] for case in cases)
        return [float(self._router.answer(json.loads(config), text)[0] == label) for text, label in rows]

    def propose(self, config: str, failures: list[int]) -> str:
        """One of all that the proposers offer.

        They are made afresh, since they offer nothing twice, and a rival that judges an edit on three cases
        needs more than one try at a good one.
        """
        before = json.loads(config)
        shown = [{"input": self._cases[case][0], "target": self._cases[case][1]} for case in failures]
        offered = [
            merged(before, candidate)
            for name in PROPOSERS
            for candidate in wait_for(
                built_in(name, self._router.policy.room(), None).propose(before, shown, [])
            )
        ]
        allowed = [after for after in offered if self._firewall.check(before, after).allowed]
        return json.dumps(self._draw.choice(allowed))
