"""A real OpenAI-compatible HTTP server on loopback, whose replies a test decides.

with Endpoint(lambda request: "card_lost") as endpoint:
    settings = ModelSettings(name="test-model", base_url=endpoint.url)
    ...
assert endpoint.requests[0].messages[-1]["content"] == "I lost my card"

A handler returns text, or an `Answer` for a status, headers, a delay, tool calls or usage.
"""

from __future__ import annotations

import json
import re
import socket
import sys
import threading
import traceback
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict[str, str]
    """Names are in lower case."""
    body: dict
    number: int
    """0 for the first request that the endpoint got."""

    @property
    def messages(self) -> list[dict]:
        return self.body.get("messages", [])

    @property
    def text(self) -> str:
        """All the messages' text."""
        return "\n".join(str(message.get("content") or "") for message in self.messages)

    @property
    def last(self) -> str:
        return self.messages[-1]["content"]


@dataclass(frozen=True)
class Answer:
    text: str | None = ""
    """The reply, or the error's message if the status is not 200."""
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    delay: float = 0
    tool_calls: Sequence[tuple[str, dict]] = ()
    """Each is a tool's name and its arguments."""
    usage: tuple[int, int] | bool = True
    """Input and output tokens. True counts words, and False leaves usage out."""
    finish_reason: str | None = None
    body: dict | bytes | None = None
    """Sent as it is, in place of a well-formed reply."""
    hang_up: bool = False
    """Close the connection without answering."""


def bag_of_words(text: str) -> list[float]:
    """An embedding under which texts are as alike as the words that they share."""
    vector = [0.0] * 256
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % len(vector)] += 1
    return vector


class Endpoint:
    """`handler` answers chat requests. `embed` gives a text's vector, or an `Answer` to fail the request."""

    def __init__(
        self,
        handler: Callable[[Request], str | Answer] = lambda request: "ok",
        embed: Callable[[str], Sequence[float] | Answer] = bag_of_words,
    ):
        self.handler = handler
        self.embed = embed
        self.requests: list[Request] = []
        self.most_at_once = 0
        self._at_once = 0
        self._faults: list[Exception] = []
        self._lock = threading.Lock()
        self._closing = threading.Event()

    def __enter__(self) -> Endpoint:
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, kind, error, trace) -> None:
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
        # A broken handler would otherwise pass for a provider's outage.
        if self._faults and error is None:
            raise self._faults[0]

    @property
    def chats(self) -> list[Request]:
        return [request for request in self.requests if request.path.endswith("/chat/completions")]

    def respond(self, path: str, headers: dict[str, str], body: dict) -> tuple[Answer, dict | bytes]:
        with self._lock:
            request = Request(path, headers, body, len(self.requests))
            self.requests.append(request)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            answer = self._answer(request)
            self._closing.wait(answer.delay)
        except Exception as fault:
            self._faults.append(fault)
            answer = Answer(traceback.format_exc(), status=500)
        finally:
            with self._lock:
                self._at_once -= 1
        if answer.body is not None:
            return answer, answer.body
        if answer.status != 200:
            return answer, {"error": {"message": answer.text or f"status {answer.status}", "type": "error"}}
        return answer, _completion(request, answer)

    def _answer(self, request: Request) -> Answer:
        if request.path.endswith("/chat/completions"):
            answer = self.handler(request)
            return Answer(answer) if isinstance(answer, str) else answer
        if request.path.endswith("/embeddings"):
            return self._embeddings(request)
        return Answer(f"no such path: {request.path}", status=404)

    def _embeddings(self, request: Request) -> Answer:
        given = request.body["input"]
        texts = [given] if isinstance(given, str) else given
        data = []
        for index, text in enumerate(texts):
            vector = self.embed(text)
            if isinstance(vector, Answer):
                return vector
            data.append({"object": "embedding", "index": index, "embedding": list(vector)})
        tokens = sum(len(text.split()) for text in texts)
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        return Answer(body={"object": "list", "model": request.body["model"], "data": data, "usage": usage})


def _completion(request: Request, answer: Answer) -> dict:
    message = {"role": "assistant", "content": answer.text}
    if answer.tool_calls:
        message["tool_calls"] = [
            {
                "id": f"call_{request.number}_{index}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for index, (name, arguments) in enumerate(answer.tool_calls)
        ]
    finish_reason = answer.finish_reason or ("tool_calls" if answer.tool_calls else "stop")
    completion = {
        "id": f"chatcmpl-{request.number}",
        "object": "chat.completion",
        "created": 0,
        "model": request.body.get("model"),
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
    }
    if answer.usage:
        words = len(request.text.split()), max(1, len((answer.text or "").split()))
        read, written = words if answer.usage is True else answer.usage
        completion["usage"] = {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        }
    return completion


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    # Headers and body are two writes, and Nagle's algorithm would hold the second for 40 ms.
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer, reply = self.server.endpoint.respond(self.path, headers, body)
        if answer.hang_up:
            self.close_connection = True
            return
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(answer.status)
        sent = {"Content-Type": "application/json", "Content-Length": str(len(data)), **answer.headers}
        for name, value in sent.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self, endpoint: Endpoint):
        self.endpoint = endpoint
        self._connections = set()
        super().__init__(("127.0.0.1", 0), _Handler)

    def process_request(self, request, client_address):
        self._connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request):
        self._connections.discard(request)
        super().close_request(request)

    def server_close(self):
        super().server_close()
        # A kept-alive connection would go on answering after the endpoint is closed.
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def handle_error(self, request, client_address):
        # Clients that time out or are killed hang up, and tests do both on purpose.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)
