from itertools import pairwise

import pytest
from support.proposing import CONFIG, Replying, failure, proposer

from keepgate.errors import UnusableReplyError


def chain(*nodes):
    edges = [list(pair) for pair in pairwise(nodes)]
    return {"topology": {"entry": nodes[0], "nodes": list(nodes), "edges": edges}}


def test_only_the_description_of_a_known_tool_changes():
    ask = Replying(
        {"tool": "search", "description": "Find.", "name": "x"}, {"tool": "pay", "description": "Pay."}
    )
    assert proposer("tool_descriptions", ask=ask)() == [
        {"tools": [{**CONFIG["tools"][0], "description": "Find."}]}
    ]


@pytest.mark.parametrize("name", ["tool_descriptions", "topology", "reflect"])
def test_no_call_is_made_when_there_is_nothing_to_edit(name):
    ask = Replying()
    only_others = {"kind": "prompt_mutation", "scope": "writer"}
    assert proposer(name, only_others, ask=ask)({"system_prompt": "a"}, [failure()]) == []
    assert ask.requests == []


def test_a_critic_is_added_or_removed_without_a_model():
    propose = proposer("topology")
    assert propose(chain("agent")) == [chain("agent", "critic")]
    assert propose(chain("agent", "critic")) == [chain("agent"), chain("agent", "critic", "critic_2")]
    assert propose(chain("agent", "critic", "send"))[0] == chain("agent", "send")
    assert propose(chain("agent")) == []


def test_the_model_is_asked_once_the_free_moves_are_offered():
    ask = Replying(chain("planner", "agent"))
    propose = proposer("topology", ask=ask)
    propose(chain("agent"), [failure()])
    assert ask.requests == []
    assert propose(chain("agent"), [failure()]) == [chain("planner", "agent")]


@pytest.mark.parametrize(
    "fault",
    [{"entry": "x"}, {"edges": [["a", "x"]]}, {"edges": ["ab"]}, {"nodes": ["a", "a", "b"]}, {"nodes": [{}]}],
)
def test_a_wiring_that_is_no_graph_is_unusable(fault):
    propose = proposer("topology", ask=Replying({"topology": {**chain("a", "b")["topology"], **fault}}))
    propose(chain("a"))
    with pytest.raises(UnusableReplyError):
        propose(chain("a"), [failure()])
