"""Whose fault an exception is: the provider's, the set-up's or the agent's."""

from __future__ import annotations

import math
import re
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
_NO_QUOTA = re.compile(r"insufficient_quota|exceeded your current quota|credit balance")
# These are about one request, so they must not stop a run that can never get past them.
_THIS_REQUEST = re.compile(
    r"context[ _](length|size|window)|prompt is too long|content[ _](filter|policy|management)", re.IGNORECASE
)


def blame(error: BaseException) -> Literal["provider", "setup", "agent"]:
    for cause in _causes(error):
        if (status := _status(cause)) is not None:
            if status in (408, 429) or status >= 500:
                return "setup" if _out_of_quota(cause) else "provider"
            if status == 400 and _THIS_REQUEST.search(str(cause)):
                return "agent"
            # A 400 or 404 seen only on a `response` is more likely from one of the agent's own tools.
            direct = hasattr(cause, "status_code") or status in (401, 403)
            return "setup" if status in _ADVICE and direct else "agent"
        if any(kind.__name__ in _LOST for kind in type(cause).__mro__):
            return "provider"
    return "agent"


def advice(error: BaseException) -> str:
    status, cause = next((status, cause) for cause in _causes(error) if (status := _status(cause)))
    if status == 401:
        # Providers quote the key that they refuse, or parts of it.
        return f"{_ADVICE[status]} ({status}: {type(cause).__name__})"
    advice = "The account's quota is used up. Add credit, then run again to resume."
    return f"{advice if _out_of_quota(cause) else _ADVICE[status]} ({status}: {describe(cause)})"


def status_of(error: BaseException) -> int | None:
    return next((status for cause in _causes(error) if (status := _status(cause))), None)


def hung(error: BaseException) -> bool:
    """Whether the caller stopped waiting, so that the provider may still be at work."""
    names = (kind.__name__ for cause in _causes(error) for kind in type(cause).__mro__)
    return any("Timeout" in name or name == "CancelledError" for name in names)


def rate_limited(error: BaseException) -> bool:
    return status_of(error) == 429


def describe(error: BaseException) -> str:
    return redacted_line(f"{type(error).__name__}: {error}").removesuffix(":")


def redacted_line(text: str) -> str:
    """Redacted before it is cut, since half a key is not recognised."""
    return " ".join(redact(text).split())[:300].encode("utf-8", "replace").decode()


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


def _out_of_quota(error: BaseException) -> bool:
    # Google words a passing rate limit as OpenAI words an empty account, but adds when to come back.
    text = str(error)
    return bool(_NO_QUOTA.search(text)) and "retry" not in text.lower() and retry_after(error) is None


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
        if isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        else:
            cause = cause.__cause__ or (None if cause.__suppress_context__ else cause.__context__)
