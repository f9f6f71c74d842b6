"""Releases without a run of the graph, simulated production runs, and a webhook on loopback."""

import json
import random
import threading
import uuid
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

from keepgate.config.values import version_of
from keepgate.project.versions import current, record_decision, switch
from keepgate.runs.store import RunStore


def release(project, line="skill +10", *, canary=None, gain=0.01, cost=1.0, **config):
    """Returns the old version and the new. The gate saw `gain` at least, at `cost` times the price."""
    folder = project.folder
    metrics = {"released": {"cost": 0.001}, "candidate": {"cost": 0.001 * cost}}
    body = {"reason": "It passed.", "evidence": {"gain": {"low": gain}, "metrics": metrics}}
    with folder.trace() as trace:
        live = current(folder, trace)
        new = live.config | {"system_prompt": f"{live.config['system_prompt']}{line}\n"} | config
        switch(
            folder,
            trace,
            new,
            lambda: record_decision(folder, trace, "released", version_of(new), body),
            expect=live.version,
            change=lambda lock: replace(lock, canary=canary, reverted=False),
        )
    return live.version, version_of(new)


def runs(version, count, right=0.8, *, days=0.0, seed=0, **fields):
    """`right` is the chance of a score of 1, or None for no scores. `days` moves them from now."""
    rng, at = random.Random(f"{seed}{right}{count}{days}"), datetime.now(UTC) + timedelta(days, seconds=1)
    same = {"input": "a ticket", "output": "a queue", "version": version, "at": at.isoformat(), **fields}
    scores = ({} if right is None else {"score": int(rng.random() < right)} for _ in range(count))
    return [{"id": uuid.uuid4().hex, **same, **score} for score in scores]


def observe(project, *batches):
    with RunStore(project.folder) as store:
        assert not store.add(run for batch in batches for run in batch).problems


@contextmanager
def webhook(*statuses):
    """Yields a URL and the list of what was posted to it. After `statuses`, it answers 200."""
    posted, answers = [], list(statuses)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(answers.pop(0) if answers else 200)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/hook/very-private-path", posted
        finally:
            server.shutdown()
