import asyncio
import contextvars
import math
import subprocess
import sys
import textwrap
import threading
from decimal import Decimal
from pathlib import Path

import pytest
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from pydantic import BaseModel
from support.endpoint import Answer, Endpoint

from keepgate.errors import SetupError
from keepgate.models.settings import ModelSettings, Price
from keepgate.targets.loading import in_thread_or_await, load_target
from keepgate.targets.replies import BadReplyError, reply_of
from keepgate.targets.usage import Capture, Usage, metered, spent_before

PRICED = ModelSettings(name="house", price=Price(input=1_000_000, output=2_000_000))


def target_of(spec, model=None):
    return load_target(spec, model, None, Path())


def read(result):
    return reply_of(result, Capture(), None)


def python(source, cwd):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(source)], cwd=cwd, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class State(BaseModel):
    messages: list


@pytest.mark.parametrize(
    "result",
    [
        "yes",
        {"output": "yes"},
        {"output": AIMessage("yes")},
        AIMessage("yes"),
        AIMessage([{"type": "text", "text": "yes"}]),
        [HumanMessage("well?"), AIMessage("yes")],
        [("user", "well?"), ("assistant", "yes")],
        {"role": "assistant", "content": "yes"},
        {
            "messages": [
                {"role": "assistant", "content": [{"type": "thinking"}, {"type": "text", "text": "yes"}]}
            ]
        },
        {"messages": [HumanMessage("well?"), ToolMessage("yes", tool_call_id="1")], "other": object()},
        State(messages=[AIMessage("yes")]),
    ],
)
def test_every_form_of_answer_is_read(result):
    reply = read(result)
    assert (reply.output, reply.cost, reply.input_tokens, reply.retrieved) == ("yes", None, None, None)


@pytest.mark.parametrize(
    "result",
    [
        None,
        b"yes",
        [],
        [1, 2],
        {"answer": "yes"},
        {"output": None},
        {"messages": "yes"},
        {"messages": [HumanMessage("the question is no answer")]},
        {"output": "yes", "retrieved": "doc-1"},
        {"output": "yes", "refused": "no"},
        {"output": "yes", "__interrupt__": ["approve?"]},
        {"output": "x" * 1_000_001},
    ],
    ids=lambda result: repr(result)[:40],
)
def test_what_is_no_answer_is_a_crash(result):
    with pytest.raises(BadReplyError):
        read(result)


@pytest.mark.parametrize("amount", [math.nan, math.inf, -0.01, "cheap", True, [1]])
def test_a_senseless_figure_stays_visible(amount):
    reply = read({"output": "", "cost": amount, "input_tokens": amount})
    assert math.isnan(reply.cost) and math.isnan(reply.input_tokens)


def test_reported_fields_are_kept():
    documents = ["a", 7, {"id": "c"}, Document("text", id="d"), Document("text", metadata={"id": "e"})]
    reply = read({"output": {"n": 1}, "cost": Decimal("0.5"), "output_tokens": 0, "retrieved": documents})
    assert (reply.output, reply.cost, reply.output_tokens) == ('{"n": 1}', 0.5, 0)
    assert reply.retrieved == ("a", "7", "c", "d", "e")
    assert read("half \ud83d").output.encode() == b"half ?"


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_calls_share_no_config_and_no_context(module, kind):
    name = module(f"""
        import contextvars
        mark = contextvars.ContextVar("mark", default="clean")
        {kind} answer(config, input):
            seen = mark.get()
            mark.set("dirty")
            config["tips"].append(input)
            return f"{{seen}} {{config['tips']}}"
    """)
    target, config = target_of(f"{name}:answer"), {"tips": []}

    async def main():
        sys.modules[name].mark.set("the caller's")
        return [(await target(config, text)).output for text in "ab"]

    assert contextvars.Context().run(asyncio.run, main()) == ["clean ['a']", "clean ['b']"]
    assert config == {"tips": []}


def test_sync_functions_do_not_queue():
    everyone = threading.Barrier(60, timeout=30)

    async def main():
        return await asyncio.gather(*(in_thread_or_await(everyone.wait) for _ in range(60)))

    assert sorted(asyncio.run(main())) == list(range(60))


@pytest.mark.parametrize(
    ("raised", "seen"),
    [(SystemExit(3), RuntimeError), (StopIteration(), RuntimeError), (KeyError(), KeyError)],
)
def test_an_exception_fails_only_its_call(raised, seen):
    def fail():
        raise raised

    with pytest.raises(seen):
        asyncio.run(metered(fail))


def test_a_plain_target_imports_nothing_heavy_and_a_hung_one_does_not_block_exit(tmp_path):
    (tmp_path / "agent.py").write_text(
        "import time\ndef answer(config, input): time.sleep(int(input)); return ''"
    )
    heavy = python(
        """
        import asyncio, contextlib, sys
        from keepgate.imports import candidate_from
        from keepgate.scoring import load_scorer
        from keepgate.targets.loading import load_target
        target = load_target("agent:answer", None, None, None)
        load_scorer("exact", None)
        asyncio.run(target({}, "0"))
        with contextlib.suppress(TimeoutError):
            asyncio.run(asyncio.wait_for(target({}, "600"), 0.05))
        print([m for m in ("langchain_core", "inspect_ai", "pydantic", "numpy", "httpx") if m in sys.modules])
        """,
        tmp_path,
    )
    assert heavy == "[]"


def test_langchain_imported_in_the_middle_of_concurrent_calls_is_metered(tmp_path):
    (tmp_path / "agent.py").write_text(
        textwrap.dedent("""
        import threading
        importing = threading.Lock()
        def answer(config, input):
            with importing:
                from langchain_core.language_models import GenericFakeChatModel
                from langchain_core.messages import AIMessage
            used = {"input_tokens": int(input), "output_tokens": 1, "total_tokens": 0}
            return GenericFakeChatModel(messages=iter([AIMessage("", usage_metadata=used)])).invoke("").text
        """)
    )
    tokens = python(
        """
        import asyncio
        from keepgate.targets.loading import load_target
        target = load_target("agent:answer", None, None, None)
        async def main():
            return await asyncio.gather(*(target({}, str(n)) for n in range(4)))
        print([reply.input_tokens for reply in asyncio.run(main())])
        """,
        tmp_path,
    )
    assert tokens == "[0, 1, 2, 3]"


def chat_module(module, url, body):
    head = f"""
        from langchain_openai import ChatOpenAI
        model = ChatOpenAI(model="house", base_url={url!r}, api_key="none", max_retries=0)
    """
    return module(textwrap.dedent(head) + textwrap.dedent(body))


@pytest.mark.parametrize(
    "body",
    [
        "def answer(config, input): model.invoke(input); return model.invoke(input).text",
        "async def answer(config, input): return (await model.abatch([input, input]))[0].text",
        "def answer(config, input): return model.batch([input, input])",
    ],
)
def test_usage_is_exact_for_each_of_many_concurrent_calls(module, body):
    def handler(request):
        n = int(request.last)
        return Answer("done", usage=(n, 1), delay=0.002 * (n % 5), tool_calls=[("look", {})])

    with Endpoint(handler) as endpoint:
        target = target_of(f"{chat_module(module, endpoint.url, body)}:answer", PRICED)

        async def main():
            return await asyncio.gather(*(target({}, str(n)) for n in range(16)))

        replies = asyncio.run(main())
    assert endpoint.most_at_once > 1
    for n, reply in enumerate(replies):
        assert (reply.input_tokens, reply.output_tokens, reply.cost) == (2 * n, 2, 2 * n + 4)
        assert [m["tool_calls"][0]["function"]["name"] for m in reply.messages] == ["look", "look"]


def test_unknown_usage_or_price_is_not_measured_and_a_failure_keeps_its_spend(module):
    answers = {"told": Answer(usage=(3, 1)), "silent": Answer(usage=False), "down": Answer(status=503)}
    with Endpoint(lambda request: answers[request.last]) as endpoint:
        name = chat_module(
            module, endpoint.url, "def ask(*texts): [model.invoke(t) for t in texts]; return 7"
        )
        ask = __import__(name).ask
        assert asyncio.run(metered(ask, "told", model=PRICED)) == (7, Usage(5, 3, 1))
        assert asyncio.run(metered(ask, "told")) == (7, Usage(None, 3, 1))
        assert asyncio.run(metered(ask, "told", "silent", model=PRICED)) == (7, Usage())
        assert asyncio.run(metered(ask, model=PRICED)) == (7, Usage())
        with pytest.raises(Exception, match="503") as caught:
            asyncio.run(metered(ask, "told", "down", model=PRICED))
    assert (caught.value.status_code, spent_before(caught.value)) == (503, Usage(5, 3, 1))


@pytest.mark.parametrize(
    ("source", "spec", "says"),
    [
        ("", "nowhere.agent:answer", "no module 'nowhere.agent'"),
        ("", "agent.py:answer", "module:name"),
        ("", "answer", "module:name"),
        ("", "chat", "needs a model"),
        ("def answer(config, input): ...", "{}:anwser", "Did you mean 'answer'"),
        ("\nimport not_installed", "{}:answer", r"\.py:2: ModuleNotFoundError.*not_installed"),
        ("def answer(:", "{}:answer", r"SyntaxError.*line 1"),
        ("raise SystemExit(1)", "{}:answer", r"\.py:1: SystemExit"),
        ("def answer(input): ...", "{}:answer", r"f\(config, input\)"),
        ("answer = 7", "{}:answer", r"f\(config, input\)"),
    ],
)
def test_a_target_that_cannot_be_loaded_says_why(module, source, spec, says):
    with pytest.raises(SetupError, match=says):
        target_of(spec.format(module(source)))
