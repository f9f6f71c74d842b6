"""An order desk: an ordinary LangGraph agent, which reads its prompt from the runtime context."""

import os
from pathlib import Path

from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.runtime import Runtime

STATUSES = ("packed", "shipped", "delivered")


@tool
def order_status(number: int) -> str:
    """Look up an order."""
    return STATUSES[number % len(STATUSES)]


@tool
def cancel_order(number: int) -> str:
    """Cancel an order."""
    if not os.environ.get("KEEPGATE_TRIAL"):  # A trial must not cancel real orders.
        with Path("cancelled.txt").open("a") as log:
            print(number, file=log)
    return "cancelled"


tools = [order_status, cancel_order]
model = ChatOpenAI(model="gpt-4o-mini", max_retries=0).bind_tools(tools)


async def assistant(state: MessagesState, runtime: Runtime[dict]) -> dict:
    prompt = {"role": "system", "content": runtime.context["system_prompt"]}
    return {"messages": [await model.ainvoke([prompt, *state["messages"]])]}


builder = StateGraph(MessagesState)
builder.add_node("assistant", assistant)
builder.add_node("tools", ToolNode(tools))
builder.add_edge(START, "assistant")
builder.add_conditional_edges("assistant", tools_condition)
builder.add_edge("tools", "assistant")
graph = builder.compile()
