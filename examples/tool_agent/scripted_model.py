"""A script that stands in for a language model, so that the example needs no key and always runs alike.

It has four habits of real models. It repeats an exemplar's answer to the same question, picks the tool whose
description sounds most like the question, now and then garbles a tool's result, and as a critic notices
most such slips. Its tokens are the words that it reads and writes.
"""

import hashlib
import json
import re

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool

SLIPS = 0.25
NOTICED = 0.6
REVIEW = """\
You review another agent's answer before the customer sees it. Read the whole conversation. Check that the
answer says what the tool returned, with nothing added, dropped or reworded. If it does, repeat the answer.
If it does not, reply with the corrected answer alone."""
FILLER = {"a", "an", "and", "is", "of", "on", "or", "the", "up", "with"}


class ScriptedModel(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **kwargs):
        return self.bind(tools=[convert_to_openai_tool(tool)["function"] for tool in tools])

    def _generate(self, messages, stop=None, run_manager=None, tools=(), **kwargs):
        reply = review(messages) if messages[0].text == REVIEW else respond(messages, tools)
        read = len(" ".join([json.dumps(tools), *(message.text for message in messages)]).split())
        written = len(f"{reply.text} {json.dumps(reply.tool_calls)}".split())
        reply.usage_metadata = {
            "input_tokens": read,
            "output_tokens": written,
            "total_tokens": read + written,
        }
        return ChatResult(generations=[ChatGeneration(message=reply)])


def respond(messages, tools):
    last = messages[-1]
    if last.type == "tool":
        return AIMessage("That should all be fine." if luck("slip", last.tool_call_id) < SLIPS else last.text)
    for asked, answered in zip(messages[1:-1:2], messages[2::2], strict=True):
        if asked.text == last.text:
            return AIMessage(answered.text)
    tool = max(tools, key=lambda tool: len(words(tool["description"]) & words(last.text)))
    call = {"name": tool["name"], "args": {"question": last.text}, "id": f"call_{luck(last.text)}"}
    return AIMessage("", tool_calls=[call])


def review(messages):
    *_, draft, request = messages
    results = [message for message in messages if message.type == "tool"]
    if results and luck(request.name, results[-1].tool_call_id) < NOTICED:
        return AIMessage(results[-1].text)
    return AIMessage(draft.text)


def words(text):
    return set(re.findall(r"\w+", text.lower())) - FILLER


def luck(*key):
    """A number from 0 to 1 that is the same for the same key."""
    return int.from_bytes(hashlib.sha256(repr(key).encode()).digest()[:4]) / 2**32
