"""A config, a policy's room and a scripted model, for the tests of proposers."""

import asyncio
import copy
import json

from keepgate.proposers import built_in

CONFIG = {
    "system_prompt": (
        "You route messages.\nUse card_lost for a missing card.\n\nBe brief.\nMessage: {message}\n"
    ),
    "exemplars": [{"input": "I lost my card", "output": "card_lost"}],
    "tips": [{"kind": "strategy", "domain": "cards", "text": "Ask who paid."}],
    "params": {"top_k": 8, "cutoff": 0.7, "model": "small"},
    "tools": [{"name": "search", "description": "Search.", "parameters": {"type": "object"}}],
    "topology": {"entry": "retriever", "nodes": ["retriever", "router"], "edges": [["retriever", "router"]]},
    "safety_rails": ["Never move money."],
}


def rule(kind, scope=None, **limits):
    blank = {"bounds": None, "max_diff_lines": None, "vocabulary": None}
    return {"kind": f"{kind}_mutation", "scope": scope, **blank, **limits}


def failure(input="Where is my money?", target="transfer", output="card_lost"):
    return {"input": input, "target": target, "output": output}


def proposer(name, *rules, ask=None):
    """The named proposer as a sync function, which fails if the proposer alters the config it is given."""
    made = built_in(name, {"permitted": list(rules)}, ask, seed=0)

    def propose(config=CONFIG, failures=(), denials=()):
        given = copy.deepcopy(config)
        candidates = asyncio.run(made.propose(given, list(failures), list(denials)))
        assert given == config
        assert all(candidate.pop("rationale") for candidate in candidates)
        return candidates

    return propose


class Replying:
    """An `ask` that gives these edits."""

    def __init__(self, *edits):
        self.reply = json.dumps({"edits": edits})
        self.requests = []

    async def __call__(self, messages):
        self.requests.append(messages)
        return self.reply

    def shown(self, tag):
        text = self.requests[-1][-1]["content"]
        return json.loads(text.split(f"<{tag}>")[1].split(f"</{tag}>")[0])
