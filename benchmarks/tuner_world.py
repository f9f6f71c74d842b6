"""A simulated memory store that answers queries for a year, while what people ask for moves.

A query has twelve candidate memories, each with a similarity, a recency and a popularity. The store ranks
them by a weighted sum, and abstains if the winner's similarity is below a cutoff. Topics differ in
whether the right memory tends to be recent or popular, and in how often there is none.
"""

from __future__ import annotations

import functools
import itertools
from dataclasses import dataclass

import numpy as np

DAYS, QUERIES_A_DAY, CHANGE_DAY = 365, 20, 120
SCENARIOS = ("stable", "drifting", "regime change")
BOUNDS = {"recency": (0.0, 1.0), "popularity": (0.0, 1.0), "cutoff": (0.0, 1.0), "idle": (0.0, 1.0)}
DEFAULTS = {"recency": 0.2, "popularity": 0.2, "cutoff": 0.4, "idle": 0.5}
CONTRAST = {"stable": 0.85, "drifting": 0.85, "regime change": 1.9}
"""How much the parameters matter. Set, on other seeds, to give the climber its published shortfalls."""

_TOPICS, _MEMORIES, _WORDS = 6, 12, 400
_SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
_VOCABULARY = np.array(["".join(pair) for pair in itertools.product(_SYLLABLES, repeat=2)])
_ZIPF = 1 / np.arange(1, _WORDS + 1) / np.sum(1 / np.arange(1, _WORDS + 1))

Setting = dict[str, float]


@dataclass(frozen=True)
class Queries:
    topic: np.ndarray
    features: np.ndarray
    """Query, memory, then similarity, recency and popularity. Memory 0 is the right one, if any is."""
    answerable: np.ndarray

    def __getitem__(self, rows: slice | list[int]) -> Queries:
        return Queries(self.topic[rows], self.features[rows], self.answerable[rows])

    def scores(self, setting: Setting) -> np.ndarray:
        """1 for the right memory, or for abstaining where there is none. Nothing reads `idle`."""
        return self.judged(self.winners(setting["recency"], setting["popularity"]), setting["cutoff"])

    def winners(self, recency: float, popularity: float) -> np.ndarray:
        return (self.features @ [1, recency, popularity]).argmax(axis=1)

    def judged(self, winners: np.ndarray, cutoff: float) -> np.ndarray:
        answers = self.features[np.arange(len(winners)), winners, 0] >= 5 * cutoff - 1.5
        return np.where(self.answerable, answers & (winners == 0), ~answers).astype(float)


class World:
    """Its random stream is its own: whoever asks for queries brings another."""

    def __init__(self, scenario: str, seed: int) -> None:
        random, contrast = np.random.default_rng([seed, 0]), CONTRAST[scenario]
        self._lifts = np.column_stack(
            [random.uniform(2.2, 3.2, _TOPICS), *(contrast * random.uniform(0, 2, (2, _TOPICS)))]
        )
        self._unanswerable = random.uniform(0, 0.3, _TOPICS)
        self._words = random.choice(_VOCABULARY, (_TOPICS + 1, _WORDS), replace=False)
        step = 0.005 if scenario == "stable" else 0.02
        interest = random.normal(size=_TOPICS) + np.cumsum(step * random.normal(size=(DAYS, _TOPICS)), axis=0)
        if scenario == "regime change":
            # The topic that was asked least becomes the one asked most, and so on.
            now = interest[CHANGE_DAY]
            interest[CHANGE_DAY:] += np.sort(now)[::-1][np.argsort(np.argsort(now))] - now
        self._shares = np.exp(interest) / np.exp(interest).sum(axis=1, keepdims=True)
        self._exam = self._draw(np.repeat(np.arange(_TOPICS), 2000), random)
        self._winners = functools.lru_cache(maxsize=16)(self._exam.winners)

    def queries(self, days: np.ndarray, random: np.random.Generator) -> Queries:
        """One fresh query for each of `days`."""
        passed = random.random((len(days), 1)) > self._shares[days].cumsum(axis=1)[:, :-1]
        return self._draw(passed.sum(axis=1), random)

    def texts(self, queries: Queries, random: np.random.Generator) -> list[str]:
        """Ten words each: six that every topic uses, and four of its own."""
        ranks = random.choice(_WORDS, (len(queries.topic), 10), p=_ZIPF)
        words = np.hstack([self._words[-1, ranks[:, :6]], self._words[queries.topic[:, None], ranks[:, 6:]]])
        return [" ".join(row) for row in words]

    def truth(self, setting: Setting) -> np.ndarray:
        """The expected score on each day, from 12,000 queries that no tuner sees."""
        scores = self._exam.judged(
            self._winners(setting["recency"], setting["popularity"]), setting["cutoff"]
        )
        return self._shares @ scores.reshape(_TOPICS, -1).mean(axis=1)

    def best_fixed(self) -> Setting:
        """The setting with the best mean over the year, on a grid in steps of 0.1."""
        grid = np.linspace(0, 1, 11).round(1).tolist()
        settings = (
            DEFAULTS | {"recency": recency, "popularity": popularity, "cutoff": cutoff}
            for recency, popularity, cutoff in itertools.product(grid, repeat=3)
        )
        return max(settings, key=lambda setting: self.truth(setting).mean())

    def _draw(self, topic: np.ndarray, random: np.random.Generator) -> Queries:
        answerable = random.random(len(topic)) >= self._unanswerable[topic]
        features = random.normal(size=(len(topic), _MEMORIES, 3))
        features[:, 0] += self._lifts[topic] * answerable[:, None]
        return Queries(topic, features, answerable)
