"""Adds the relevant tips to each model call of a LangChain agent."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from langchain_core.messages import SystemMessage
from langgraph.config import get_config

from keepgate.errors import SetupError
from keepgate.serving import live
from keepgate.tips.retrieval import MOST_TIPS, lessons

try:
    from langchain.agents.middleware import AgentMiddleware, ModelRequest
except ImportError:
    raise SetupError("LessonsMiddleware needs LangChain: pip install langchain.") from None


class LessonsMiddleware(AgentMiddleware):
    """`config` is the config that a target was given, or a project's folder for its released one.

    The task is the agent's latest human message, so a sub-agent gets the tips for its own task.
    """

    def __init__(
        self,
        config: Mapping[str, Any] | str | os.PathLike[str],
        domain: str | None = None,
        *,
        limit: int = MOST_TIPS,
    ) -> None:
        super().__init__()
        self._config, self._domain, self._limit = config, domain, limit

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], Any]) -> Any:
        return handler(self._advised(request))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[Any]]
    ) -> Any:
        return await handler(self._advised(request))

    def _advised(self, request: ModelRequest) -> ModelRequest:
        config = self._config
        if not isinstance(config, Mapping):
            thread = get_config().get("configurable", {}).get("thread_id")
            config = live(config, None if thread is None else str(thread)).config
        task = next((message.text for message in reversed(request.messages) if message.type == "human"), "")
        if not (section := lessons(config, task, self._domain, limit=self._limit)):
            return request
        system = request.system_message or SystemMessage("")
        # A list of blocks may carry marks for the provider's cache, which have to stay.
        content = (
            f"{system.content}\n\n{section}".lstrip()
            if isinstance(system.content, str)
            else [*system.content, {"type": "text", "text": section}]
        )
        return request.override(system_message=system.model_copy(update={"content": content}))
