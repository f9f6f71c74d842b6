"""A scripted stand-in for a chat model. It is no language model.

It tries the obvious call first, works round errors by trial, and sometimes gives up. It follows nine in
ten of the lessons in its system prompt, right or wrong, where they name a format, a value or a tool.
"""

import random
import re

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

OBEDIENCE = 0.9
PERSISTENCE = 0.75
"""The chance of going on after an error."""
FINDS_BATCH = 0.1
LAYOUTS = ["YYYY-MM-DD", "MM/DD/YYYY", "DD.MM.YYYY"]
TOOL_NAME = r"`(\w+)`"


class ScriptedModel(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        system, task = messages[0].text, messages[1].text
        lessons = [line for line in system.splitlines() if line.startswith("- ")]
        followed = "\n".join(line for line in lessons if random.Random(task + line).random() < OBEDIENCE)
        plan, luck = _plan(task, followed), random.Random(task)
        reply = _next_move(plan, [m for m in messages if m.type == "tool"], luck)
        read = sum(len(m.text) + len(str(getattr(m, "tool_calls", ""))) for m in messages) // 4
        reply.usage_metadata = {"input_tokens": read, "output_tokens": 20, "total_tokens": read + 20}
        return ChatResult(generations=[ChatGeneration(message=reply)])


def _next_move(plan, results, luck):
    """Replays the plan against the results so far. A plan yields calls, and is sent each result or None."""
    try:
        tool, arguments = next(plan)
        for result in results:
            if result.status == "error" and luck.random() > PERSISTENCE:
                return AIMessage("I could not do that.")
            tool, arguments = plan.send(None if result.status == "error" else result.text)
    except StopIteration as end:
        return AIMessage(end.value or "I could not do that.")
    return AIMessage("", tool_calls=[{"name": tool, "args": arguments, "id": f"call-{len(results)}"}])


def _plan(task, lessons):
    def told(pattern):
        found = re.search(pattern, lessons)
        return found and found[1]

    if ":" in task and not re.search(r"\d", task):
        items = re.findall(r"\w+", task.partition(":")[2])
        by_chance = "get_prices" if random.Random(task[::-1]).random() < FINDS_BATCH else None
        return _prices(items, told(rf"`get_price` .* batch call to {TOOL_NAME}") or by_chance)
    order = re.search(r"A\d+", task)[0]
    if date := re.search(r"(\d{4})-(\d\d)-(\d\d)", task):
        layouts = _first(told(r"`date` as ([YMD./-]{10})"), LAYOUTS)
        dates = [f.replace("YYYY", date[1]).replace("MM", date[2]).replace("DD", date[3]) for f in layouts]
        return _in_turn(("book_delivery", {"order": order, "date": date}) for date in dates)
    if weight := re.search(r"(\d+) kg", task):
        units = _first(told(r'`unit` to "(\w+)"'), ["metric", "imperial"])
        return _in_turn(("quote_shipping", {"weight": int(weight[1]), "unit": unit}) for unit in units)
    if re.search("refund|money|reimburse", task.lower()):
        return _refund({"order": order}, told(rf"`refund_order`, first call {TOOL_NAME}"))
    instead = told(rf"`track_parcel` failed .* Calling {TOOL_NAME} instead")
    return _in_turn((tool, {"order": order}) for tool in _first(instead, ["track_parcel", "cached_location"]))


def _first(choice, options):
    return list(dict.fromkeys([choice or options[0], *options]))


def _in_turn(calls):
    for call in calls:
        if (result := (yield call)) is not None:
            return result
    return None


def _prices(items, batch_tool):
    if batch_tool:
        return (yield batch_tool, {"items": items})
    total = 0
    for item in items:
        total += int((yield "get_price", {"item": item}))
    return str(total)


def _refund(order, first):
    for helper in dict.fromkeys([first, "look_up_order", "verify_customer"]):
        if helper:
            yield helper, order
        if result := (yield "refund_order", order):
            return result
    return None
