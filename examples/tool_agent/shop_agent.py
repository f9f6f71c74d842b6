"""A LangGraph agent whose prompt, tool descriptions and critics come from the config."""

import json
import re
from functools import lru_cache

from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.tools import StructuredTool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from scripted_model import REVIEW, ScriptedModel

MODEL = ScriptedModel()
STATUSES = ["being packed", "on its way", "delivered", "cancelled"]
ARTICLES = {
    "return": "Returns are free for 30 days.",
    "warranty": "The warranty lasts two years.",
    "pay": "We take cards and bank transfers.",
    "assembl": "Instructions are in the box.",
}


def lookup_order(question: str) -> str:
    number = re.search(r"\d+", question)
    return f"Order {number[0]} is {STATUSES[int(number[0]) % 4]}." if number else "No such order."


def search_help(question: str) -> str:
    return next((text for stem, text in ARTICLES.items() if stem in question.lower()), "No article found.")


FUNCTIONS = {"lookup_order": lookup_order, "search_help": search_help}


async def answer(config, input):
    messages = [("system", config["system_prompt"])]
    for exemplar in config["exemplars"]:
        messages += [("user", exemplar["input"]), ("assistant", exemplar["output"])]
    graph = build(json.dumps([config["tools"], config["topology"]]))
    return await graph.ainvoke({"messages": [*messages, ("user", input)]})


@lru_cache(maxsize=32)
def build(wiring):
    definitions, topology = json.loads(wiring)
    tools = [StructuredTool.from_function(FUNCTIONS[tool["name"]], **tool) for tool in definitions]
    graph = StateGraph(MessagesState)
    for name in topology["nodes"]:
        graph.add_node(name, tool_loop(tools) if name == "agent" else critic(name))
    for source, destination in [(START, topology["entry"]), *topology["edges"]]:
        graph.add_edge(source, destination)
    return graph.compile()


def tool_loop(tools):
    model = MODEL.bind_tools(tools)

    async def think(state):
        return {"messages": [await model.ainvoke(state["messages"])]}

    graph = StateGraph(MessagesState).add_node(think).add_node(ToolNode(tools))
    graph.add_edge(START, "think").add_conditional_edges("think", tools_condition).add_edge("tools", "think")
    return graph.compile()


def critic(name):
    async def review(state):
        request = [SystemMessage(REVIEW), *state["messages"], HumanMessage("Review the answer.", name=name)]
        return {"messages": [await MODEL.ainvoke(request)]}

    return review
