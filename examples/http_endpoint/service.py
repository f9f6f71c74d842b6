"""A ticket router behind HTTP. It needs no model: the exemplar that shares most words with a ticket wins."""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def route(config, ticket):
    def shared(exemplar):
        return len(words(exemplar["input"]) & words(ticket))

    return max(config["exemplars"], key=shared)["output"]


def words(text):
    return set(re.findall(r"\w{4,}", text.lower()))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.reply({"output": route(request["config"], request["input"])})

    def reply(self, value):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128  # keepgate sends 32 requests at once, and the default queue holds 5.


if __name__ == "__main__":
    server = Server(("127.0.0.1", int(sys.argv[1])), Handler)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
