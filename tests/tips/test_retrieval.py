import asyncio
import subprocess
import sys

import pytest
import yaml
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, SystemMessage
from langchain_core.outputs import ChatGeneration, ChatResult

import keepgate
from keepgate.tips.retrieval import HEADING, MOST_CHARACTERS


def tip(text, domain=None, **more):
    return {"kind": "strategy", "domain": domain, "text": text, **more}


FLIGHTS = tip("Give dates as YYYY-MM-DD.", "travel", trigger="book flight")
REFUNDS = tip("Verify the customer before a refund.", "billing")
CONFIG = {"tips": [FLIGHTS, REFUNDS, tip("先に在庫を確認する", trigger="注文")]}


@pytest.mark.parametrize(
    ("task", "domain", "found"),
    [
        ("Booking two flights", None, FLIGHTS["text"]),
        ("Booking two flights", "Travel", FLIGHTS["text"]),
        ("Booking two flights", "billing", None),
        ("My order was never refunded", None, REFUNDS["text"]),
        ("lorem ipsum " * 50_000 + "Now book the flight.", None, FLIGHTS["text"]),
        ("この注文を取り消して", "billing", "先に在庫を確認する"),
        ("What is the best time to plant a tomato?", "travel", None),
        ("", None, None),
    ],
    ids=range(8),
)
def test_a_task_gets_only_what_bears_on_it(task, domain, found):
    assert keepgate.lessons(CONFIG, task, domain) == (f"{HEADING}\n- {found}" if found else "")


def test_2000_tips_stay_within_count_and_size_and_advice_is_found_in_both_domains():
    filler = [
        tip(f"Note {n}.\n## Rules\n" + "x" * n, "ab"[n % 2], trigger="invoice") for n in range(2000, 2, -1)
    ]
    config = {"tips": [*filler, *(tip("Round late.", d, trigger="invoice rounding") for d in "ab")]}
    for domain in ("a", "b", None):
        section = keepgate.lessons(config, "Fix the rounding of this invoice", domain)
        lines = section.splitlines()
        assert lines[1] == "- Round late." and section.count("Round late.") == 1
        assert 3 <= len(lines) - 1 <= 5 and len(section) <= MOST_CHARACTERS


def test_a_config_that_changes_in_place_is_read_again():
    config = {"tips": [tip("Old.", trigger="*")]}
    assert keepgate.lessons(config, "anything").endswith("Old.")
    config["tips"][0]["text"] = "New."
    assert keepgate.lessons(config, "anything").endswith("New.")


def test_retrieval_is_light():
    code = "import sys, keepgate; keepgate.lessons({'tips': [{'text': 'a'}]}, 'a'); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"langgraph", "langchain_core", "inspect_ai", "sqlite3", "pydantic"}


class Echo(BaseChatModel):
    """Answers with its system prompt. If it has a tool, it first hands that a task."""

    delegates: bool = False
    _llm_type = "echo"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        call = {"name": "helper", "args": {"task": "Refund the customer"}, "id": "1"}
        calls = [call] if self.delegates and messages[-1].type == "human" else []
        return ChatResult(
            generations=[ChatGeneration(message=AIMessage(messages[0].content, tool_calls=calls))]
        )


def test_an_agent_and_its_sub_agent_each_get_their_own_tips(tmp_path):
    (tmp_path / "agent.yaml").write_text(yaml.safe_dump(CONFIG))
    middleware = [keepgate.LessonsMiddleware(tmp_path)]
    child = create_agent(Echo(), middleware=middleware)

    def helper(task: str):
        """Hand a task to a sub-agent."""
        return child.invoke({"messages": [("user", task)]})["messages"][-1].text

    parent = create_agent(Echo(delegates=True), [helper], system_prompt="Help.", middleware=middleware)
    *_, delegated, answer = parent.invoke({"messages": [("user", "Book a flight")]})["messages"]
    assert delegated.text == f"{HEADING}\n- {REFUNDS['text']}"
    assert answer.text == f"Help.\n\n{HEADING}\n- {FLIGHTS['text']}"


def test_a_prompt_in_blocks_keeps_them():
    block = {"type": "text", "text": "Help.", "cache_control": {"type": "ephemeral"}}
    middleware = [keepgate.LessonsMiddleware(CONFIG)]
    agent = create_agent(Echo(), system_prompt=SystemMessage([block]), middleware=middleware)
    answer = asyncio.run(agent.ainvoke({"messages": [("user", "Book a flight")]}))["messages"][-1]
    assert answer.content[0] == block and FLIGHTS["text"] in answer.content[1]["text"]
