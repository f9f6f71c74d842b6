"""Clients for any OpenAI-compatible endpoint."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from keepgate.errors import SetupError
from keepgate.models.settings import ModelSettings

if TYPE_CHECKING:
    from langchain_openai import ChatOpenAI

# The OpenAI client insists on a key, even for a server that reads none.
NO_KEY = "none"


def chat_model(settings: ModelSettings) -> ChatOpenAI:
    """A client that never retries: the caller meters and retries calls. Starts the local model if named."""
    from langchain_openai import ChatOpenAI

    return ChatOpenAI(
        model=settings.name,
        temperature=settings.temperature,
        max_completion_tokens=settings.max_tokens,
        timeout=settings.timeout,
        max_retries=0,
        # Some model names switch to /responses, which other servers lack.
        use_responses_api=False,
        **(_local_connection() if settings.is_local else connection(settings)),
    )


def _local_connection() -> dict[str, Any]:
    import openai

    from keepgate.models.local import local_server

    server = local_server()
    return {
        "base_url": server.url,
        "api_key": server.key,
        # A proxy from the environment cannot reach our loopback, and should not see the prompts.
        "openai_proxy": None,
        "http_client": openai.DefaultHttpxClient(trust_env=False),
        "http_async_client": openai.DefaultAsyncHttpxClient(trust_env=False),
    }


def connection(settings: ModelSettings) -> dict[str, Any]:
    """The endpoint's `base_url` and `api_key`, found as OpenAI's own client finds them."""
    base_url = settings.base_url or os.getenv("OPENAI_API_BASE") or os.getenv("OPENAI_BASE_URL") or None
    variable = settings.api_key_env or "OPENAI_API_KEY"
    key = os.getenv(variable, "").strip()
    if not key and settings.api_key_env:
        raise SetupError("keepgate.yaml: the variable that model.api_key_env names is not set. Export it.")
    if not key and not base_url:
        raise SetupError(
            f"keepgate.yaml: model {settings.name!r} needs a key. "
            "Set OPENAI_API_KEY, give model.base_url, or use `name: local`."
        )
    return {"base_url": base_url, "api_key": key or NO_KEY}
