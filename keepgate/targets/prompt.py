"""Builds the built-in targets' messages and request options from the config."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from keepgate.errors import SetupError
from keepgate.records import Config
from keepgate.tips.retrieval import lessons

Turn = tuple[str, str]
"""What a user said, and the answer to it."""

PLACEHOLDER = re.compile(r"\{(\w+)\}")
INPUT_NAMES = ("input", "message", "question", "query")
SAMPLING = ("temperature", "top_p", "max_tokens", "frequency_penalty", "presence_penalty", "seed")


def messages_for(config: Config, text: str, turns: Iterable[Turn], context: str) -> list[dict[str, str]]:
    """The system prompt with its tips, the earlier turns, and then the input."""
    values = dict.fromkeys(INPUT_NAMES, text) | {"context": context}
    parts = (fill(_system_prompt(config), values).rstrip(), lessons(config, text))
    system = "\n\n".join(part for part in parts if part)
    messages = [{"role": "system", "content": system}] if system else []
    for said, answered in turns:
        messages += [{"role": "user", "content": said}, {"role": "assistant", "content": answered}]
    return [*messages, {"role": "user", "content": text}]


def fill(template: str, values: Mapping[str, str]) -> str:
    """One pass, so that braces in a value stay text, as do braces that name no value."""
    return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), template)


def exemplars_of(config: Config) -> list[Turn]:
    entries = _entries(config, "exemplars", ("input", "output"))
    return [(_as_text(entry["input"]), _as_text(entry["output"])) for entry in entries]


def context_of(config: Config) -> str:
    return _as_text(config.get("context") or "")


def params_of(config: Config) -> Mapping[str, Any]:
    params = config.get("params") or {}
    if not isinstance(params, Mapping):
        raise SetupError("agent.yaml: params must be a mapping, such as `params: {temperature: 0}`.")
    return params


def sampling_of(config: Config) -> dict[str, Any]:
    """Only what the config sets: some models refuse a request that so much as names `temperature`."""
    params = params_of(config)
    return {name: params[name] for name in SAMPLING if params.get(name) is not None}


def _system_prompt(config: Config) -> str:
    prompt = config.get("system_prompt") or ""
    if not isinstance(prompt, str):
        raise SetupError("agent.yaml: system_prompt must be text. Start it with `system_prompt: |`.")
    return prompt


def _entries(config: Config, key: str, fields: Sequence[str]) -> Sequence[Mapping[str, Any]]:
    entries = config.get(key) or []
    if not isinstance(entries, list | tuple):
        raise SetupError(f"agent.yaml: {key} must be a list. Start each entry with `- `.")
    for number, entry in enumerate(entries, 1):
        if not isinstance(entry, Mapping) or any(field not in entry for field in fields):
            raise SetupError(f"agent.yaml: entry {number} of {key} needs {' and '.join(fields)}.")
    return entries


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
