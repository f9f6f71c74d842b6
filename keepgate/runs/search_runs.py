"""The failures that keepgate's own search met, as runs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

from keepgate.project.folder import Folder
from keepgate.records import Case


def search_failures(folder: Folder, cases: Sequence[Case]) -> Iterator[dict[str, Any]]:
    """The cases that failed more often than not, each with its right answer as the correction.

    Many trials are of edits that were rolled back, so a case that seldom fails says little about the agent.
    """
    if not (path := folder.data / "search-run.db").exists():
        return
    from keepgate.loop.memory import Memory

    scores: dict[str, list[float]] = {}
    outputs: dict[str, str] = {}
    with closing(Memory(path)) as memory:
        for observation, _ in memory.observations():
            if observation.score is not None:
                scores.setdefault(observation.trial.case, []).append(observation.score)
            if observation.score == 0:
                outputs[observation.trial.case] = observation.output
    for case in cases:
        if case.key in outputs and 2 * sum(scores[case.key]) < len(scores[case.key]):
            run = {"id": f"search-{case.key}", "input": case.input, "output": outputs[case.key]}
            yield run | {"domain": case.domain, "score": 0, "correction": case.targets[0]}
