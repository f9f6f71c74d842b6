"""The LangChain callback that records production runs."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import UUID

from langchain_core.callbacks.base import BaseCallbackHandler
from langchain_core.messages import AIMessage, ToolMessage

from keepgate.errors import SetupError
from keepgate.runs.recording import Recording
from keepgate.runs.writer import writer_for
from keepgate.serving import live
from keepgate.targets.usage import current_capture

if TYPE_CHECKING:
    from langchain_core.outputs import LLMResult

_MOST_OPEN = 100_000


class Recorder(BaseCallbackHandler):
    """Records each outermost run of a chain, graph or model in the project at `path`.

    A request's `metadata` may give `domain`, `expected_seconds` and `keepgate_version`.
    """

    # Each event only takes a note, which is quicker than handing it to a thread.
    run_inline = True

    def __init__(self, path: str | os.PathLike[str] = ".", domain: str | None = None) -> None:
        given = Path(path).resolve()
        self._root, self._domain = given.parent if given.is_file() else given, domain
        self._writer = writer_for(self._root)
        self._open: dict[UUID, Recording] = {}
        self._calls: dict[UUID, dict[str, Any]] = {}

    def flush(self, timeout: float | None = None) -> None:
        """Wait until the runs that have ended are stored."""
        self._writer.flush(timeout)

    def on_chain_start(self, serialized: Any, inputs: Any, **event: Any) -> None:
        self._start(inputs, event)

    def on_chat_model_start(self, serialized: Any, messages: Any, **event: Any) -> None:
        self._start(messages[0], event)

    def on_llm_start(self, serialized: Any, prompts: Any, **event: Any) -> None:
        self._start(prompts[0], event)

    def on_retriever_start(self, serialized: Any, query: str, **event: Any) -> None:
        self._start(query, event)

    def on_tool_start(self, serialized: Any, input_str: str, **event: Any) -> None:
        if self._start(input_str, event):
            call = {
                "name": (serialized or {}).get("name", ""),
                "args": event.get("inputs") or {"input": input_str},
            }
            self._calls[event["run_id"]] = call | {"id": event.get("tool_call_id")}

    def on_chain_end(self, outputs: Any, **event: Any) -> None:
        self._end(outputs, event)

    def on_retriever_end(self, documents: Any, **event: Any) -> None:
        self._end(documents, event)

    def on_llm_end(self, response: LLMResult, **event: Any) -> None:
        choice = next((choice for choices in response.generations for choice in choices), None)
        message = getattr(choice, "message", None) or AIMessage(choice.text if choice else "")
        if recording := self._open.get(event["run_id"]):
            recording.messages.append(message)
            recording.replies.append(message)
        self._end(message, event)

    def on_tool_end(self, output: Any, **event: Any) -> None:
        self._note_result(output, "success", event["run_id"])
        self._end(output, event)

    def on_tool_error(self, error: BaseException, **event: Any) -> None:
        self._note_result(error, "error", event["run_id"])
        self._end(error, event)

    def on_chain_error(self, error: BaseException, **event: Any) -> None:
        self._end(error, event)

    on_llm_error = on_retriever_error = on_chain_error

    def _start(self, inputs: Any, event: Mapping[str, Any]) -> bool:
        # keepgate's own trials are of configs that are not live, and some are on sealed cases.
        if current_capture.get() is not None:
            return False
        if len(self._open) >= _MOST_OPEN:
            # A run that is abandoned half way never ends.
            self._calls.pop(oldest := next(iter(self._open)), None)
            self._open.pop(oldest, None)
        id, parent = event["run_id"], event.get("parent_run_id")
        within = self._open.get(parent) if parent else None
        self._open[id] = within or Recording(id, inputs, self._facts(event.get("metadata") or {}))
        return True

    def _facts(self, metadata: Mapping[str, Any]) -> dict[str, Any]:
        thread = metadata.get("thread_id")
        conversation, version = None if thread is None else str(thread), metadata.get("keepgate_version")
        with suppress(SetupError):
            version = version or live(self._root, conversation).version
        told = {
            "domain": metadata.get("domain", self._domain),
            "expected_seconds": metadata.get("expected_seconds"),
        }
        return {"at": time.time(), "version": version, "conversation": conversation, **told}

    def _note_result(self, result: Any, status: str, id: UUID) -> None:
        call, recording = self._calls.pop(id, None), self._open.get(id)
        if call is None or recording is None:
            return
        if call["id"] is None:  # The user's code called the tool, and not a model.
            call["id"] = str(id)
            recording.messages.append(AIMessage("", tool_calls=[call]))
        if not isinstance(result, ToolMessage):
            result = ToolMessage(str(result), tool_call_id=call["id"], status=status)
        recording.messages.append(result)

    def _end(self, result: Any, event: Mapping[str, Any]) -> None:
        recording = self._open.pop(event["run_id"], None)
        cancelled = isinstance(result, BaseException) and not isinstance(result, Exception)
        if recording and recording.id == event["run_id"] and not cancelled:
            self._writer.put(partial(recording.record, *recording.close(result, event.get("inputs"))))
