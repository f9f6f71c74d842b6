"""The LangChain callback that feeds the capture of whichever call it fires in."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any
from uuid import UUID

from langchain_core.callbacks.base import BaseCallbackHandler

from keepgate.targets.usage import ModelCall, call_of, current_capture

if TYPE_CHECKING:
    from langchain_core.outputs import LLMResult


class Listener(BaseCallbackHandler):
    run_inline = True
    ignore_chain = True

    def on_chat_model_start(self, serialized: Any, messages: Any, *, run_id: UUID, **kwargs: Any) -> None:
        if capture := current_capture.get():
            capture.asked[run_id] = (kwargs.get("metadata") or {}).get("ls_model_name", "")

    def on_llm_start(self, serialized: Any, prompts: Any, *, run_id: UUID, **kwargs: Any) -> None:
        self.on_chat_model_start(serialized, prompts, run_id=run_id, **kwargs)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        if not (capture := current_capture.get()):
            return
        asked = capture.asked.pop(run_id, "")
        # Every choice of one request carries the usage of the whole request, so the first is enough.
        choices = response.generations[0] if response.generations else []
        if choices and (message := getattr(choices[0], "message", None)) is not None:
            capture.calls.append(call_of(message, asked))
            capture.messages.append(message)
        else:
            # A completion model reports a batch's usage with its first prompt, and {} with the others.
            tokens = (response.llm_output or {}).get("token_usage")
            if tokens != {}:
                used = tokens or {}
                capture.calls.append(
                    ModelCall(asked, used.get("prompt_tokens"), used.get("completion_tokens"))
                )

    def on_tool_end(self, output: Any, **kwargs: Any) -> None:
        if (capture := current_capture.get()) and getattr(output, "type", None) == "tool":
            capture.messages.append(output)
