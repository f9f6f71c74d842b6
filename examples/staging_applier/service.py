"""A staging service that holds one config at a time, and keeps every revision of it.

It needs no model: the exemplar that shares most words with a ticket wins.
"""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import yaml

revisions = [yaml.safe_load(Path(__file__).with_name("agent.yaml").read_text())]


def deploy(config):
    revisions.append(config)
    return {"previous": len(revisions) - 2}


def route(ticket):
    def shared(exemplar):
        return len(words(exemplar["input"]) & words(ticket))

    return {"output": max(revisions[-1]["exemplars"], key=shared)["output"]}


def words(text):
    return set(re.findall(r"\w{4,}", text.lower()))


ACTIONS = {"/deploy": deploy, "/restore": lambda number: deploy(revisions[number]), "/route": route}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(ACTIONS[self.path](request)).encode())

    def log_message(self, *_):
        pass


class Server(HTTPServer):
    request_queue_size = 128  # keepgate sends 32 requests at once, and the default queue holds 5.


if __name__ == "__main__":
    server = Server(("127.0.0.1", int(sys.argv[1])), Handler)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
