"""The built-in target `router`: picks a label, shown the labelled messages nearest to the input."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import Any

from keepgate.cases import load_cases
from keepgate.errors import SetupError
from keepgate.models.embeddings import EndpointEmbedder, LocalEmbedder
from keepgate.models.neighbours import Neighbours
from keepgate.models.settings import ModelSettings, RouterSettings
from keepgate.records import Config
from keepgate.targets.chat import BuiltIn, Caller
from keepgate.targets.labels import Labels
from keepgate.targets.prompt import context_of, exemplars_of, messages_for, params_of, sampling_of

DEFAULT_TOP_K = 5
DEFAULT_CUTOFF = 0.0


def router(model: ModelSettings, settings: RouterSettings, root: Path) -> BuiltIn:
    """Does the slow set-up now, so that no call's latency includes it."""
    path = root / settings.neighbours
    rows = load_cases([path]).rows
    if not rows:
        raise SetupError(f"{path}: the router has no neighbours. Add rows with an input and a target.")
    caller = Caller(model)
    name = settings.embedding_model
    neighbours = Neighbours(rows, EndpointEmbedder(model, name) if name else LocalEmbedder())
    known = frozenset(row.targets[0] for row in rows).union(settings.labels)
    labels_with = lru_cache(maxsize=64)(lambda more: Labels(known | more))

    async def route(config: Config, text: str) -> dict[str, Any]:
        found = await neighbours.nearest(text, *_retrieval(config))
        exemplars = exemplars_of(config)
        labels = labels_with(frozenset(label for _, label in exemplars) - known)
        # A model leans most on the turn that it read last.
        turns = [*exemplars, *((near.text, near.label) for near in reversed(found))]
        spelled = [(said, labels.words(label)) for said, label in turns]
        context = context_of(config) or "\n".join(f"{near.text} -> {near.label}" for near in found)
        messages = messages_for(config, text, spelled, context)
        options = sampling_of(config)
        if model.is_local:
            options["extra_body"] = {"grammar": labels.grammar()}
        reply = await caller.ask(messages, **options)
        retrieved = [near.id or near.label for near in found]
        return reply | {"output": labels.read(reply["output"]), "retrieved": retrieved}

    return route


def _retrieval(config: Config) -> tuple[int, float]:
    params = params_of(config)
    top_k = params.get("retrieval_top_k", DEFAULT_TOP_K)
    cutoff = params.get("retrieval_similarity_cutoff", DEFAULT_CUTOFF)
    if type(top_k) is not int or top_k < 0:
        raise SetupError(f"agent.yaml: params.retrieval_top_k is {top_k!r}. Use a whole number, 0 or more.")
    if type(cutoff) not in (int, float) or not -1 <= cutoff <= 1:
        raise SetupError(
            f"agent.yaml: params.retrieval_similarity_cutoff is {cutoff!r}. Use a number from -1 to 1."
        )
    return top_k, cutoff
