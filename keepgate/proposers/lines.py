"""Changing one line of a prompt, and leaving every other character as it is."""

from __future__ import annotations

from collections.abc import Sequence

from keepgate.proposers.room import Candidate
from keepgate.records import Config


def lines_of(text: str) -> list[str]:
    # Not splitlines(), which also breaks at form feeds and Unicode separators.
    return text.removesuffix("\n").split("\n") if text else []


def spliced(config: Config, scope: str, start: int, stop: int, new: Sequence[str] = ()) -> Candidate:
    """The candidate in which `new` takes the place of lines [start:stop] of a prompt."""
    text = config["system_prompt"] if scope == "system_prompt" else config["prompts"][scope]
    lines = lines_of(text)
    lines[start:stop] = new
    after = "\n".join(lines) + ("\n" if lines and text.endswith("\n") else "")
    if scope == "system_prompt":
        return {"system_prompt": after}
    return {"prompts": {**config["prompts"], scope: after}}
