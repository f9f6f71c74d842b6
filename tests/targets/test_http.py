import asyncio
from pathlib import Path

import pytest
from support.endpoint import Answer, Endpoint

from keepgate.errors import SetupError
from keepgate.targets.endpoint import MAX_BODY, EndpointError
from keepgate.targets.loading import load_target
from keepgate.targets.replies import BadReplyError


def post(answer):
    with Endpoint(lambda request: answer) as server:
        target = load_target(f"{server.url}/chat/completions", None, None, Path())
        return asyncio.run(target({"system_prompt": "{é}"}, "hello")), server.requests


def test_config_input_and_token_are_sent(monkeypatch):
    monkeypatch.setenv("KEEPGATE_TARGET_TOKEN", "open-sesame\n")
    reply, [request] = post(Answer(body={"output": "hi", "cost": 0.25, "retrieved": ["a"]}))
    assert (reply.output, reply.cost, reply.retrieved) == ("hi", 0.25, ("a",))
    assert request.body == {"config": {"system_prompt": "{é}"}, "input": "hello"}
    assert request.headers["authorization"] == "Bearer open-sesame"
    assert request.headers["x-keepgate-trial"] == "1"


def test_plain_text_stays_text():
    reply, _ = post(Answer(body=b"007", headers={"Content-Type": "text/plain"}))
    assert reply.output == "007"


@pytest.mark.parametrize("status", [307, 401, 429, 503])
def test_an_error_carries_status_and_headers(status):
    with pytest.raises(EndpointError) as caught:
        post(Answer(status=status, headers={"Retry-After": "7", "Location": "/v1/elsewhere"}))
    assert (caught.value.status_code, caught.value.response.headers["retry-after"]) == (status, "7")


def test_a_lost_connection_is_a_connection_error():
    with pytest.raises(ConnectionError):
        post(Answer(hang_up=True))


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b"[" * 100_000, b" " * (MAX_BODY + 1)], ids=len)
def test_a_body_that_is_no_answer_is_a_crash(body):
    with pytest.raises(BadReplyError):
        post(Answer(body=body))


@pytest.mark.parametrize(
    ("url", "token"),
    [("http://me:hunter2" + "@127.0.0.1/", ""), ("http://127.0.0.1/", "hunter2\nx"), ("http://", "")],
)
def test_bad_settings_are_refused_without_showing_secrets(monkeypatch, url, token):
    monkeypatch.setenv("KEEPGATE_TARGET_TOKEN", token)
    with pytest.raises(SetupError) as caught:
        load_target(url, None, None, Path())
    assert "hunter2" not in str(caught.value)
