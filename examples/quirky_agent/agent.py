"""A LangGraph agent with tools. Put any chat model in place of the scripted one."""

import shop
from langchain.agents import create_agent
from scripted import ScriptedModel

import keepgate


def build(config, incident=False):
    return create_agent(
        ScriptedModel(),
        shop.tools(incident),
        system_prompt=config["system_prompt"],
        middleware=[keepgate.LessonsMiddleware(config)],
    )


def answer(config, input):
    return build(config).invoke({"messages": [("user", input)]})
