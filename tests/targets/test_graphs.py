import asyncio
import sys
import textwrap
from pathlib import Path

import pytest
from support.endpoint import Answer, Endpoint

from keepgate.errors import SetupError
from keepgate.targets.loading import load_target
from keepgate.targets.replies import BadReplyError

HEAD = """
import dataclasses, sqlite3, typing, pydantic
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

def one_node(node, state=MessagesState, **options):
    return StateGraph(state, **options).add_node("node", node).add_edge(START, "node")
"""


@pytest.fixture
def graph(module):
    def load(source):
        load.name = module(HEAD + textwrap.dedent(source))
        return load_target(f"{load.name}:graph", None, None, Path())

    return load


def test_each_case_has_a_fresh_thread_and_production_checkpoints_are_untouched(graph):
    target = graph("""
        def node(state, config):
            given = config["configurable"]
            seen = f"{len(state['messages'])} {given['system_prompt']} {given['thread_id']}"
            return {"messages": [("ai", seen)]}
        saver = SqliteSaver(sqlite3.connect(":memory:", check_same_thread=False))
        graph = one_node(node).compile(checkpointer=saver)
    """)
    first, second = (asyncio.run(target({"system_prompt": "brief"}, "hi")).output.split() for _ in range(2))
    assert first[:2] == second[:2] == ["1", "brief"] and first[2] != second[2]
    user = sys.modules[graph.name]
    assert user.graph.checkpointer is user.saver and not list(user.saver.list(None))


@pytest.mark.parametrize(
    "head", ["@dataclasses.dataclass\nclass Context:", "class Context(pydantic.BaseModel, extra='forbid'):"]
)
def test_a_context_class_gets_the_keys_and_params_that_it_declares(graph, head):
    target = graph(f"""
{head}
    system_prompt: str
    top_k: int
    user: str = "nobody"
class State(typing.TypedDict):
    input: str
    output: str
def node(state, runtime):
    return {{"output": f"{{state['input']}} {{runtime.context.system_prompt}} {{runtime.context.top_k}}"}}
graph = one_node(node, State, context_schema=Context).compile()
""")
    config = {"system_prompt": "brief", "params": {"top_k": 3}, "tips": []}
    assert asyncio.run(target(config, "hi")).output == "hi brief 3"
    with pytest.raises(SetupError, match="top_k"):
        asyncio.run(target({"system_prompt": "brief"}, "hi"))


def test_an_agent_with_tools_and_sync_middleware_is_metered(graph):
    def handler(request):
        if request.messages[-1]["role"] == "tool":
            return Answer(f"It is {request.last}.", usage=(20, 2))
        return Answer(None, tool_calls=[("double", {"n": 21})], usage=(10, 1))

    with Endpoint(handler) as endpoint:
        target = graph(f"""
            from langchain.agents import create_agent
            from langchain.agents.middleware import wrap_model_call
            from langchain_openai import ChatOpenAI
            def double(n: int):
                "Doubles."
                return 2 * n
            @wrap_model_call
            def prompt(request, handler):
                return handler(request.override(system_prompt=request.runtime.context["system_prompt"]))
            model = ChatOpenAI(model="gpt-4o-mini", base_url={endpoint.url!r}, api_key="none")
            graph = create_agent(model, [double], middleware=[prompt])
        """)
        reply = asyncio.run(target({"system_prompt": "Use tools."}, "Twice 21?"))
    assert (reply.output, reply.input_tokens, reply.output_tokens) == ("It is 42.", 30, 3)
    assert reply.cost == pytest.approx((30 * 0.15 + 3 * 0.6) / 1e6)
    assert [message["role"] for message in reply.messages] == ["user", "assistant", "tool", "assistant"]
    assert [request.messages[0]["content"] for request in endpoint.requests] == ["Use tools."] * 2


def test_a_pause_for_a_person_is_no_answer(graph):
    target = graph("graph = one_node(lambda state: interrupt('refund?')).compile()")
    with pytest.raises(BadReplyError, match="paused"):
        asyncio.run(target({}, "hi"))


@pytest.mark.parametrize(
    ("source", "says"),
    [
        ("graph = one_node(lambda state: {})", "not compiled"),
        ("graph = one_node(lambda state: {}).compile(interrupt_before=['node'])", "pauses"),
        (
            "graph = one_node(lambda s: {}, typing.TypedDict('S', {'a': str, 'b': str})).compile()",
            "takes a, b",
        ),
        ("graph = one_node(lambda state: {}).compile() | str", "not a compiled StateGraph"),
    ],
)
def test_a_graph_that_cannot_run_says_why(graph, source, says):
    with pytest.raises(SetupError, match=says):
        graph(source)
