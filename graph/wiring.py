"""The whole loop. Each node is a file in `nodes/`, and each labelled edge a function in `edges.py`."""

from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from keepgate.graph import edges
from keepgate.graph.node import node
from keepgate.graph.state import Input, State
from keepgate.nodes.apply import apply
from keepgate.nodes.approve import approve
from keepgate.nodes.begin import begin
from keepgate.nodes.confirm import confirm
from keepgate.nodes.evaluate import evaluate
from keepgate.nodes.finish import finish
from keepgate.nodes.firewall_check import firewall_check
from keepgate.nodes.keep import keep
from keepgate.nodes.propose import propose
from keepgate.nodes.release import release
from keepgate.nodes.rollback import rollback

NODES = (begin, propose, firewall_check, apply, evaluate, keep, rollback, confirm, approve, release, finish)

GATES = (
    ("begin", edges.after_begin, {"new": "propose", "waiting": "approve", "released": "release"}),
    ("propose", edges.after_propose, {"proposed": "firewall-check", "search over": "confirm"}),
    ("firewall-check", edges.after_firewall, {"allowed": "apply", "denied": "propose"}),
    ("apply", edges.after_apply, {"screen": "evaluate", "given": "confirm"}),
    ("evaluate", edges.after_evaluate, {"better": "keep", "worse or error": "rollback"}),
    ("confirm", edges.after_confirm, {"pass": "release", "pending": "approve", "no pass": "rollback"}),
    ("approve", edges.after_approve, {"approved": "release", "refused": "rollback"}),
    ("release", edges.after_release, {"released": "finish", "stopped": "rollback"}),
    ("rollback", edges.after_rollback, {"next round": "propose", "done": "finish"}),
)


def build(
    checkpointer: BaseCheckpointSaver[Any] | None = None,
) -> CompiledStateGraph[State, None, Input, State]:
    builder = StateGraph(State, input_schema=Input)
    for step in NODES:
        builder.add_node(step.__name__.replace("_", "-"), node(step))
    for source, choose, destinations in GATES:
        builder.add_conditional_edges(source, choose, dict(destinations.items()))
    builder.add_edge(START, "begin")
    builder.add_edge("keep", "propose")
    builder.add_edge("finish", END)
    # The budget ends a run, not the number of steps.
    return builder.compile(checkpointer, name="keepgate").with_config(recursion_limit=10_000_000)


graph = build()
"""For `langgraph dev`, which brings the checkpointer that langgraph.json names."""
