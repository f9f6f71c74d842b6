"""The samples of an inspect_ai log, as runs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

from keepgate.errors import SetupError
from keepgate.runs.store import Located

if TYPE_CHECKING:
    from inspect_ai.log import EvalSample
    from inspect_ai.model import ChatMessage

_JSON_LOG = re.compile(rb'\s*\{\s*"version"\s*:\s*\d+\s*,\s*"status"\s*:\s*"\w+"\s*,\s*"eval"')


def is_log(path: Path) -> bool:
    if path.suffix != ".json" or not path.is_file():
        return path.suffix == ".eval"
    with path.open("rb") as file:
        return bool(_JSON_LOG.match(file.read(200)))


def read_log(path: Path) -> Iterator[Located]:
    from inspect_ai.log import read_eval_log, read_eval_log_samples

    file = str(path.resolve())
    try:
        # Asked for one sample at a time, inspect would parse a JSON log once for each.
        log = read_eval_log(file, header_only=path.suffix == ".eval", resolve_attachments=True)
        samples = log.samples or read_eval_log_samples(
            file, all_samples_required=False, resolve_attachments=True
        )
        for sample in samples:
            id = f"{log.eval.eval_id}-{sample.id}-{sample.epoch}"
            yield f"{path}: sample {sample.id}", {"id": id, "at": log.eval.created, **_run(sample)}
    except (OSError, ValueError, KeyError, RuntimeError, BadZipFile) as error:
        raise SetupError(f"{path} cannot be read as an inspect log ({str(error)[:200]}).") from None


def _run(sample: EvalSample) -> dict[str, Any]:
    from inspect_ai.scorer import value_to_float

    given = sample.input
    value = next((score.value for score in (sample.scores or {}).values()), None)
    score = value_to_float()(value) if isinstance(value, str | int | float) else None
    usage = list(sample.model_usage.values())
    costs = [used.total_cost for used in usage if used.total_cost is not None]
    return {
        "input": given
        if isinstance(given, str)
        else next((m.text for m in given[::-1] if m.role == "user"), ""),
        "output": sample.output.completion,
        "score": score if score is not None and 0 <= score <= 1 else None,
        "error": sample.error and sample.error.message,
        "domain": sample.metadata.get("domain"),
        "seconds": sample.total_time,
        "tokens": sum(used.total_tokens for used in usage) if usage else None,
        "cost": sum(costs) if usage and len(costs) == len(usage) else None,
        "messages": [_message(message) for message in sample.messages],
    }


def _message(message: ChatMessage) -> dict[str, Any]:
    found: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.role == "assistant" and message.tool_calls:
        found["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.function, "arguments": call.arguments},
            }
            for call in message.tool_calls
        ]
    if message.role == "tool":
        found["tool_call_id"] = message.tool_call_id
        found |= {"content": message.error.message, "status": "error"} if message.error else {}
    return found
