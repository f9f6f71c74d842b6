import asyncio
import subprocess
import sys
import threading

import openai
import pytest
from pydantic import ValidationError
from support.endpoint import Answer, Endpoint

from keepgate.errors import SetupError
from keepgate.models import chat_model, price_of
from keepgate.models.settings import ModelSettings


def request_of(**settings):
    with Endpoint() as endpoint:
        chat_model(ModelSettings(**{"name": "m", "base_url": endpoint.url} | settings)).invoke("hi")
    (request,) = endpoint.requests
    return request


@pytest.mark.parametrize("name", ["m", "o1-mini", "gpt-5-pro", "gpt-5-codex", "local"])
def test_only_chat_completions_are_used_and_nothing_unset_is_sent(name):
    request = request_of(name=name)
    assert request.path == "/v1/chat/completions"
    assert set(request.body) <= {"model", "messages", "stream"}


def test_what_is_set_is_sent():
    body = request_of(temperature=0, max_tokens=7).body
    assert (body["temperature"], body["max_completion_tokens"]) == (0, 7)


def test_a_named_variable_replaces_the_openai_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "usual")
    assert request_of().headers["authorization"] == "Bearer usual"
    with pytest.raises(SetupError, match="api_key_env"):
        request_of(api_key_env="OTHER_KEY")
    monkeypatch.setenv("OTHER_KEY", "other")
    assert request_of(api_key_env="OTHER_KEY").headers["authorization"] == "Bearer other"


def test_no_key_and_no_address_is_one_line():
    with pytest.raises(SetupError, match=r"\A.*OPENAI_API_KEY.*base_url.*\Z"):
        chat_model(ModelSettings(name="gpt-5-mini"))


def test_the_address_may_come_from_the_environment(monkeypatch):
    with Endpoint(lambda request: "there") as endpoint:
        monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
        assert chat_model(ModelSettings(name="m")).invoke("hi").text == "there"


@pytest.mark.parametrize(
    ("answer", "error"),
    [
        (Answer(status=429), openai.RateLimitError),
        (Answer(delay=60), openai.APITimeoutError),
        (Answer(hang_up=True), openai.APIConnectionError),
    ],
)
def test_a_failed_request_is_not_retried(answer, error):
    timeout = 1 if answer.delay else 60
    with Endpoint(lambda request: answer) as endpoint, pytest.raises(error):
        chat_model(ModelSettings(name="m", base_url=endpoint.url, timeout=timeout)).invoke("hi")
    assert len(endpoint.requests) == 1


def test_forty_calls_are_in_flight_at_once():
    everyone = threading.Barrier(40, timeout=30)

    def handler(request):
        everyone.wait()
        return Answer(None, tool_calls=[("echo", {"text": request.last})])

    async def ask_all(model):
        return await asyncio.gather(*(model.ainvoke(str(number)) for number in range(40)))

    with Endpoint(handler) as endpoint:
        replies = asyncio.run(ask_all(chat_model(ModelSettings(name="m", base_url=endpoint.url))))
    assert [reply.tool_calls[0]["args"]["text"] for reply in replies] == [str(n) for n in range(40)]


@pytest.mark.parametrize(
    "bad",
    [{"base_url": "localhost:8000"}, {"api_key": "x"}, {"max_tokens": 0}, {"price": {"input": 1}}],
)
def test_bad_settings_are_refused(bad):
    with pytest.raises(ValidationError):
        ModelSettings(name="m", **bad)


def test_settings_import_nothing_heavy():
    heavy = "{'numpy', 'openai', 'langchain_core', 'genai_prices'}"
    code = f"import sys, keepgate.models.settings; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_an_unknown_price_is_none():
    assert price_of("no-such-model", 10, 10, None) is None
    assert price_of("local", 10, 10, ModelSettings(name="local")) is None


def test_listed_prices_are_found_under_dated_and_prefixed_names():
    for name in ("gpt-4o-mini", "gpt-4o-mini-2024-07-18", "openai/gpt-4o-mini"):
        assert price_of(name, 2000, 1000, None) == pytest.approx(0.0009)


def test_a_set_price_holds_for_its_model_and_for_unlisted_ones():
    settings = ModelSettings(name="gpt-4o", price={"input": 1, "output": 3})
    for name in ("gpt-4o", "gpt-4o-2024-08-06", "our-deployment"):
        assert price_of(name, 2000, 1000, settings) == pytest.approx(0.005)
    assert price_of("gpt-4o-mini", 2000, 1000, settings) == pytest.approx(0.0009)
