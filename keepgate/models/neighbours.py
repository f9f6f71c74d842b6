"""Finds the labelled texts that are nearest to a new one."""

from __future__ import annotations

import hashlib
import json
from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keepgate.models.embeddings import Embedder, Vectors
from keepgate.models.files import cached_file
from keepgate.records import Case

REMEMBERED_INPUTS = 10_000


@dataclass(frozen=True, slots=True)
class Neighbour:
    text: str
    label: str
    id: str | None
    similarity: float


class Neighbours:
    """Embeds the rows once on a machine, and each input once in a process."""

    def __init__(self, rows: Sequence[Case], embedder: Embedder) -> None:
        self._rows = rows
        self._embedder = embedder
        self._vectors = _stored_vectors([row.input for row in rows], embedder)
        self._inputs: OrderedDict[str, Vectors] = OrderedDict()

    async def nearest(self, text: str, top_k: int, cutoff: float = -1) -> list[Neighbour]:
        """At most `top_k` whose cosine similarity is at least `cutoff`, nearest first."""
        # Not `@`: BLAS would leave threads spinning on the cores that the local model needs.
        similarities = np.einsum("ij,j->i", self._vectors, await self._embed(text))
        close = np.flatnonzero(similarities >= cutoff)
        best = close[np.argsort(-similarities[close], kind="stable")[:top_k]]
        found = [(self._rows[index], float(similarities[index])) for index in best]
        return [Neighbour(row.input, row.targets[0], row.id, similarity) for row, similarity in found]

    async def _embed(self, text: str) -> Vectors:
        if (vector := self._inputs.get(text)) is None:
            vector = self._inputs[text] = await self._embedder.embed(text)
            if len(self._inputs) > REMEMBERED_INPUTS:
                self._inputs.popitem(last=False)
        return vector


def vote(neighbours: Sequence[Neighbour]) -> str | None:
    """The label with the most similarity behind it: the baseline that needs no language model."""
    weights: dict[str, float] = defaultdict(float)
    for neighbour in neighbours:
        weights[neighbour.label] += neighbour.similarity
    return max(weights, key=weights.__getitem__, default=None)


def _stored_vectors(texts: Sequence[str], embedder: Embedder) -> Vectors:
    digest = hashlib.sha256(json.dumps([embedder.name, *texts]).encode()).hexdigest()
    path = cached_file(f"neighbours-{digest[:32]}.npy", lambda to: np.save(to, embedder.embed_all(texts)))
    return np.asarray(np.load(path), dtype=np.float32)
