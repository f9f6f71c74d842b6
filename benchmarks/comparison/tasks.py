"""Routing tasks from public data, and the projects that hold them."""

from __future__ import annotations

import json
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import data

from keepgate.cases.identity import key_of

Labelled = tuple[str, str]

OUT_OF_SCOPE = "out_of_scope"
NEIGHBOURS_AN_INTENT = 10
CASES = 600
DRAFT = {
    "system_prompt": (
        "You route messages to the right category.\nAnswer with the category's name and nothing else.\n"
    ),
    "exemplars": [],
    "params": {"retrieval_top_k": 3, "retrieval_similarity_cutoff": 0.8},
}
# The template lets top_k reach 25, where one call to the local model takes seconds.
POLICY = """\
jurisdiction:
  in:
    - {kind: prompt_mutation, scope: system_prompt, max_diff_lines: 8}
    - {kind: prompt_mutation, scope: in_context_exemplars}
    - {kind: parameter_mutation, scope: retrieval_top_k, bounds: [3, 10]}
    - {kind: parameter_mutation, scope: retrieval_similarity_cutoff, bounds: [0.55, 0.92]}
  out: []
"""
PROPOSERS = ("parameters", "exemplars", "prune")


@dataclass(frozen=True)
class Task:
    name: str
    neighbours: Sequence[Labelled]
    pool: Sequence[Labelled]
    """Each seed draws its cases from these."""
    held_out: Sequence[Labelled]
    """From the data set's test file, shuffled. No method sees them."""
    labels: tuple[str, ...] = ()

    def cases(self, seed: int) -> list[Labelled]:
        return random.Random(seed).sample(self.pool, CASES)


def banking77(folder: Path | None) -> Task:
    neighbours, rest = _set_apart(data.banking77("train", folder))
    return Task("BANKING77", neighbours, rest, unseen(data.banking77("test", folder), neighbours + rest))


def clinc150(folder: Path | None) -> Task:
    """The 30 banking and credit-card intents. A quarter of cases are out of scope, and no neighbour is."""
    domains = data.clinc150_domains(folder)
    intents = {*domains["banking"], *domains["credit_cards"]}
    train, test = ([row for row in data.clinc150(p, folder) if row[1] in intents] for p in ("train", "test"))
    parts = ("oos_train", "oos_val", "oos_test")
    outside = [(text, OUT_OF_SCOPE) for part in parts for text, _ in data.clinc150(part, folder)]
    neighbours, rest = _set_apart(train)
    pool = rest + outside[: len(rest) // 3]
    held_out = unseen(test + outside[-(len(test) // 3) :], neighbours + pool)
    return Task("CLINC150", neighbours, pool, held_out, (OUT_OF_SCOPE,))


TASKS = {"clinc150": clinc150, "banking77": banking77}


def unseen(rows: Iterable[Labelled], seen: Iterable[Labelled]) -> list[Labelled]:
    keys = {key_of(text) for text, _ in seen}
    kept = [row for row in rows if key_of(row[0]) not in keys]
    return random.Random(0).sample(kept, len(kept))


def write_project(folder: Path, task: Task, seed: int) -> None:
    settings = {
        "target": "router",
        "cases": "cases.jsonl",
        "model": {"name": "local"},
        "router": {"neighbours": "neighbours.jsonl", "labels": task.labels},
        "proposers": PROPOSERS,
        "search": {"seed": seed},
    }
    files = {
        "keepgate.yaml": json.dumps(settings),
        "agent.yaml": json.dumps(DRAFT),
        "policies/firewall.yaml": POLICY,
        "cases.jsonl": _lines(task.cases(seed)),
        "neighbours.jsonl": _lines(task.neighbours),
    }
    (folder / "policies").mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)


def _set_apart(rows: Iterable[Labelled]) -> tuple[list[Labelled], list[Labelled]]:
    """Neighbours, and the other distinct inputs."""
    by_intent = defaultdict(list)
    for row in {key_of(row[0]): row for row in rows}.values():
        by_intent[row[1]].append(row)
    groups = [random.Random(0).sample(group, len(group)) for group in by_intent.values()]
    return (
        [row for group in groups for row in group[:NEIGHBOURS_AN_INTENT]],
        [row for group in groups for row in group[NEIGHBOURS_AN_INTENT:]],
    )


def _lines(rows: Iterable[Labelled]) -> str:
    return "".join(json.dumps({"input": text, "target": label}) + "\n" for text, label in rows)
