"""Whose fault an exception is: the provider's, the set-up's or the agent's."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Literal

from keepgate.secrets import redact

# By name, so that no client library has to be imported: openai, anthropic, httpx, aiohttp, requests, urllib.
_LOST = {
    "APIConnectionError",
    "ClientConnectionError",
    "ConnectionError",
    "IncompleteRead",
    "Timeout",
    "TimeoutError",
    "TransportError",
    "URLError",
}
_ADVICE = {
    400: "The provider refuses the request. Check `model` in keepgate.yaml and the params in agent.yaml.",
    401: "The provider refuses the key. Check the API key.",
    402: "The provider wants payment. Check the account.",
    403: "The provider forbids the request. Check the API key's rights.",
    404: "The provider has no such model or address. Check the model's name and base_url.",
}


def blame(error: BaseException) -> Literal["provider", "setup", "agent"]:
    for cause in _causes(error):
        if (status := _status(cause)) is not None:
            if status in (408, 429) or status >= 500:
                return "provider"
            # A 400 or 404 seen only on a `response` is more likely from one of the agent's own tools.
            direct = hasattr(cause, "status_code") or status in (401, 403)
            return "setup" if status in _ADVICE and direct else "agent"
        if any(kind.__name__ in _LOST for kind in type(cause).__mro__):
            return "provider"
    return "agent"


def advice(error: BaseException) -> str:
    status = next(status for cause in _causes(error) if (status := _status(cause)))
    return f"{_ADVICE[status]} ({status}: {describe(error)})"


def describe(error: BaseException) -> str:
    return " ".join(redact(f"{type(error).__name__}: {error}").split()).removesuffix(":")[:300]


def retry_after(error: BaseException) -> float | None:
    """The seconds that the provider asked us to wait."""
    for cause in _causes(error):
        headers = getattr(getattr(cause, "response", None), "headers", None) or getattr(
            cause, "headers", None
        )
        value = headers and (headers.get("retry-after") or headers.get("Retry-After"))
        if not value:
            continue
        with suppress(ValueError):
            return seconds if math.isfinite(seconds := float(value)) else None
        with suppress(ValueError):
            return parsedate_to_datetime(value).timestamp() - time.time()
    return None


def _status(error: BaseException) -> int | None:
    found = (
        getattr(error, "status_code", None),
        getattr(getattr(error, "response", None), "status_code", None),
        getattr(error, "status", None),
    )
    return next((status for status in found if isinstance(status, int) and status >= 400), None)


def _causes(error: BaseException) -> Iterator[BaseException]:
    cause: BaseException | None = error
    for _ in range(10):
        if cause is None:
            return
        yield cause
        cause = cause.exceptions[0] if isinstance(cause, BaseExceptionGroup) else cause.__cause__
