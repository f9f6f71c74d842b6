"""Other wirings of the agent's nodes: with one critic more or fewer, then a model's ideas."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

from keepgate.errors import UnusableReplyError
from keepgate.proposers.asking import ask_for_edits
from keepgate.proposers.room import Candidate, Room, Rows
from keepgate.records import Ask, Config

TASK = "It is a graph of named nodes. Add, remove or reconnect one node in each edit."
FORMS = '{"topology": {"entry": NODE, "nodes": [NODE, ...], "edges": [[FROM NODE, TO NODE], ...]}}'
CRITIC = re.compile(r"critic(_\d+)?")

Graph = dict[str, Any]


class Topology:
    def __init__(self, room: Room, ask: Ask | None) -> None:
        self._room, self._ask = room, ask
        self._offered: set[str] = set()

    async def __call__(self, config: Config, failures: Rows, denials: Rows) -> list[Candidate]:
        graph = config.get("topology")
        if not isinstance(graph, dict):
            return []
        key = json.dumps(graph, sort_keys=True)
        if key not in self._offered and _is_graph(graph):
            self._offered.add(key)
            return list(_critic_moves(graph))
        if self._ask is None or not failures:
            return []
        return await ask_for_edits(
            self._ask,
            task=TASK,
            forms=FORMS,
            shown={"topology": graph},
            room=self._room,
            failures=failures,
            denials=denials,
            build=lambda edit: _rewired(graph, edit),
        )


def _is_graph(graph: Graph) -> bool:
    nodes, edges = graph.get("nodes"), graph.get("edges")
    if not isinstance(nodes, list) or not isinstance(edges, list):
        return False
    if not all(isinstance(edge, list) and len(edge) == 2 for edge in edges):
        return False
    named = [graph.get("entry"), *(end for edge in edges for end in edge), *nodes]
    return all(isinstance(name, str) for name in named) and len(set(named)) == len(set(nodes)) == len(nodes)


def _critic_moves(graph: Graph) -> Iterator[Candidate]:
    critics = [node for node in graph["nodes"] if CRITIC.fullmatch(node) and node != graph["entry"]]
    if critics:
        rationale = f"See whether the agent does as well without {critics[-1]}."
        yield {"topology": _without(graph, critics[-1]), "rationale": rationale}
    yield {"topology": _with_critic(graph), "rationale": "Have a critic check the final answer."}


def _with_critic(graph: Graph) -> Graph:
    nodes, edges = graph["nodes"], graph["edges"]
    names = (f"critic_{number}" if number > 1 else "critic" for number in count(1))
    name = next(name for name in names if name not in nodes)
    sources = {source for source, _ in edges}
    # Where every node leads on, as in a tool loop, the answer comes from the entry.
    ends = [node for node in nodes if node not in sources] or [graph["entry"]]
    return {**graph, "nodes": [*nodes, name], "edges": [*edges, *([end, name] for end in ends)]}


def _without(graph: Graph, name: str) -> Graph:
    edges = [edge for edge in graph["edges"] if name not in edge]
    before = [source for source, end in graph["edges"] if end == name != source]
    after = [end for source, end in graph["edges"] if source == name != end]
    bridges = [[a, b] for a in before for b in after if a != b and [a, b] not in edges]
    return {**graph, "nodes": [node for node in graph["nodes"] if node != name], "edges": edges + bridges}


def _rewired(graph: Graph, edit: Mapping[str, Any]) -> Candidate:
    new = edit.get("topology")
    if not isinstance(new, dict) or not _is_graph(new):
        raise UnusableReplyError("`topology` needs an entry, nodes, and edges between those nodes.")
    return {"topology": {**graph, **{key: new[key] for key in ("entry", "nodes", "edges")}}}
