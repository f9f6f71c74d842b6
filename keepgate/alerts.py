"""Telling people about trouble, through a webhook."""

from __future__ import annotations

import html
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from keepgate.secrets import redact_all

TIMEOUT = 10.0
_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)\}?")


def alert(
    webhook: str | None, kind: str, message: str, details: Mapping[str, Any], root: Path | None = None
) -> str | None:
    """Post an alert as JSON. Returns the problem if it could not be sent, and never raises.

    `webhook` is a URL, or `$NAME` for a variable of the environment or of the `.env` in `root`.
    A URL is often a secret, so no problem quotes it, nor an exception's text, which might.
    """
    if not webhook:
        return None
    try:
        if variable := _VARIABLE.fullmatch(webhook):
            webhook = _value(variable[1], root)
            if not webhook:
                return f"The alert was not sent: `webhook` names ${variable[1]}, which is not set."
        if not webhook.startswith(("https://", "http://")):
            return "The alert was not sent: `webhook` must be an http(s) URL, or $NAME for a variable."
        # Chat services show `text`, and would take <...> in it for a link or a mention.
        text = html.escape(f"keepgate{f' ({root.name})' if root else ''}: {message}", quote=False)
        body = {"text": text, "kind": kind, "message": message, "details": dict(details)}
        status = _post(webhook, json.dumps(redact_all(body), default=str).encode())
    except Exception as error:
        cause = getattr(error, "reason", None)
        name = type(cause if isinstance(cause, Exception) else error).__name__
        return f"The alert was not sent ({name}). Check `webhook` in keepgate.yaml."
    return None if 200 <= status < 300 else f"The alert was not sent: the webhook answered {status}."


def _value(name: str, root: Path | None) -> str | None:
    from dotenv import dotenv_values

    return os.environ.get(name) or (dotenv_values(root / ".env").get(name) if root else None)


def _post(url: str, body: bytes) -> int:
    # Not httpx, which logs every URL. These handlers follow no redirect, which would drop the body.
    from urllib import request

    opener = request.OpenerDirector()
    for handler in (request.ProxyHandler(), request.HTTPHandler(), request.HTTPSHandler()):
        opener.add_handler(handler)
    headers = {"Content-Type": "application/json", "User-Agent": "keepgate"}
    with opener.open(request.Request(url, body, headers), timeout=TIMEOUT) as response:
        return int(response.status)
