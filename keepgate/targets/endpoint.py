"""An agent behind HTTP: POST `{config, input}`, and get JSON or plain text back."""

from __future__ import annotations

import json
import os
from collections.abc import Awaitable, Callable
from typing import Any

import httpx

from keepgate.errors import SetupError
from keepgate.records import Config
from keepgate.secrets import redact
from keepgate.targets.replies import BadReplyError

TOKEN_VARIABLE = "KEEPGATE_TARGET_TOKEN"
MAX_BODY = 16 * 2**20
"""Bytes."""


class EndpointError(Exception):
    """Has the attributes of the OpenAI client's errors, so that both are retried by the same rules."""

    def __init__(self, message: str, response: httpx.Response) -> None:
        super().__init__(message)
        self.response = response
        self.status_code = response.status_code
        self.headers = response.headers


def endpoint(url: str) -> Callable[[Config, str], Awaitable[Any]]:
    address = _address(url)
    # The caller sets the time limit and the concurrency. Redirects are not followed: the token stays here.
    client = httpx.AsyncClient(headers=_headers(), timeout=None, limits=httpx.Limits(max_connections=None))
    shown = f"{address.scheme}://{address.netloc.decode()}{address.path}"

    async def post(config: Config, input: str) -> Any:
        try:
            async with client.stream("POST", address, json={"config": config, "input": input}) as response:
                body = await _read(response, shown)
        except httpx.TransportError as error:
            raise ConnectionError(f"{shown} did not answer: {type(error).__name__}: {error}") from error
        if not response.is_success:
            raise EndpointError(f"{shown} answered {response.status_code}: {redact(body)[:200]}", response)
        return _parse(body, response.headers.get("content-type", "text/plain").lower(), shown)

    return post


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise SetupError(f"target is not a valid URL: {error}. Correct it in keepgate.yaml.") from error
    if not address.host:
        raise SetupError("target is a URL without a host. Correct it in keepgate.yaml.")
    if address.userinfo:
        raise SetupError(f"target's URL holds a password. Remove it, and set {TOKEN_VARIABLE} instead.")
    return address


def _headers() -> dict[str, str]:
    headers = {"X-Keepgate-Trial": "1"}
    if token := os.environ.get(TOKEN_VARIABLE, "").strip():
        # httpx would quote the whole header in its error.
        if not (token.isascii() and token.isprintable()):
            raise SetupError(f"{TOKEN_VARIABLE} holds characters that a header cannot. Set it again.")
        headers["Authorization"] = f"Bearer {token}"
    return headers


async def _read(response: httpx.Response, shown: str) -> str:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_BODY:
            raise BadReplyError(f"{shown} sent more than {MAX_BODY // 2**20} MiB.")
    return body.decode("utf-8-sig", "replace")


def _parse(body: str, content_type: str, shown: str) -> Any:
    if content_type.startswith("text/plain"):
        return body
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise BadReplyError(f"{shown} sent {content_type} that is not JSON: {redact(body)[:200]}") from error
