"""The local model's process: `python server.py WEIGHTS THREADS`.

It reads its key from standard input, prints its address, and ends when standard input closes. The system
closes that pipe however the parent dies. It imports nothing of keepgate, so that it starts quickly.
"""

from __future__ import annotations

import os
import sys

from xllamacpp import CommonParams, Server

CONTEXT_TOKENS = 8192
# So small a model often repeats itself without end.
REPLY_TOKENS = 256
# ChatML, as the model was trained on, except that a message which holds <|im_end|> cannot end its own turn.
TEMPLATE = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message.role + '\n' + ((message.content or '') | replace('<|', '< |')) }}"
    "{{ '<|im_end|>\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)


def serve(weights: str, threads: int, key: str) -> None:
    params = CommonParams()
    params.model.path = weights
    params.model_alias = {"local"}
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [key]
    params.ui = params.endpoint_slots = False
    params.verbosity = 1
    params.chat_template = TEMPLATE
    params.n_ctx = CONTEXT_TOKENS
    params.n_predict = REPLY_TOKENS
    params.sampling.temp = 0.0
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    # Saved prompts would make a repeated case look faster than a new one.
    params.cache_ram_mib = 0
    params.fit_params = False
    server = Server(params)
    print(server.listening_address, flush=True)
    sys.stdin.read()
    # llama.cpp's own shutdown would first finish the queued requests.
    os._exit(0)


if __name__ == "__main__":
    serve(sys.argv[1], int(sys.argv[2]), sys.stdin.readline().strip())
