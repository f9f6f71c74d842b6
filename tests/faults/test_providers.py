"""Rate limits, errors and outages, from a real HTTP server."""

import threading
import time
import zlib
from asyncio import run
from itertools import pairwise

import pytest
from support.endpoint import Answer, Endpoint
from support.evaluating import bench, model, statuses

from keepgate.errors import OutageError, SetupError
from keepgate.evaluation import faults, meter
from keepgate.evaluation.throttle import Throttle

KEY = "wrong-key-0123456789"
JUDGE = """
async def judge(output, target, ask):
    return float(await ask([{"role": "user", "content": "judge " + output}]))

def answer(config, input):
    return {"output": "right", "cost": 0}
"""


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    backoff = meter._backoff
    monkeypatch.setattr(meter, "_backoff", lambda number: backoff(number) / 20)


def test_retry_after_holds_back_every_call(tmp_path):
    times = []

    def handler(request):
        times.append(time.monotonic())
        return Answer(status=429, headers={"Retry-After": "0.4"}) if request.number == 2 else "right"

    with Endpoint(handler) as endpoint:
        worker = bench(tmp_path, model=model(endpoint), concurrency=1)
        assert statuses(run(worker.screen(6))) == {"ok"}
    assert times[3] - times[2] >= 0.4 and worker.spend.calls == len(times) == 7


@pytest.mark.parametrize("status", [429, 503])
def test_a_server_that_admits_four_at_once_loses_no_case(tmp_path, status):
    places = threading.Semaphore(4)

    def handler(request):
        if not places.acquire(blocking=False):
            return Answer(status=status)
        time.sleep(0.05)
        places.release()
        return "right"

    with Endpoint(handler) as endpoint:
        worker = bench(tmp_path, model=model(endpoint), concurrency=16)
        outcomes = run(worker.screen(60))
    assert sum(outcome.status != "ok" for outcome in outcomes) <= (status == 503)
    assert worker.spend.calls == len(endpoint.requests) < 110


@pytest.mark.parametrize("admitted", [1, 4, 20])
def test_concurrency_stays_at_what_a_rate_limit_admits(admitted):
    throttle, busy, refused = Throttle(32, None), [], 0
    for _ in range(1000):
        while not throttle.full():
            throttle.start(1)
        while throttle.flying > admitted:
            throttle.land()
            throttle.failed(rate_limited=True, pause=0)
            refused += 1
        busy.append(throttle.flying)
        throttle.land()
        throttle.answered()
    assert min(busy) == admitted and refused < 32 + 40


def test_concurrency_comes_back_when_the_limit_is_lifted():
    throttle = Throttle(32, None)
    throttle.failed(rate_limited=True, pause=0)
    for _ in range(200):
        throttle.answered()
    while not throttle.full():
        throttle.start(1)
    assert throttle.flying == 32


def test_calls_per_minute_spaces_calls_and_retries(tmp_path, code):
    agent = code("""
        import time
        times = []
        async def answer(config, input):
            times.append(time.monotonic())
            if len(times) == 2:
                raise ConnectionError
            return "right"
    """)
    worker = bench(tmp_path, target=agent.spec("answer"), calls_per_minute=1200, caps={"max_minutes": 1})
    assert worker.spend.left < 1200
    run(worker.screen(8))
    assert len(agent.times) == 9 and agent.times[-1] - agent.times[0] > 0.3
    assert max(later - earlier for earlier, later in pairwise(agent.times)) >= 0.045


@pytest.mark.parametrize("side", ["new", "old"])
def test_errors_on_the_cases_that_one_side_gets_wrong_make_no_verdict(tmp_path, side):
    def handler(request):
        n, new = int(request.last), "new" in request.text
        if n % 5 == new:
            return Answer(status=503) if side in request.text else "wrong"
        return "right"

    with Endpoint(handler) as endpoint:
        found = run(bench(tmp_path, model=model(endpoint)).compare(30))
    failed = found["failed"]["candidate" if side == "new" else "released"]
    assert failed["outage"] >= 4 and failed["crashed"] == failed["unscored"] == 0
    assert found["verdict"] != "released"
    assert not found["broken" if side == "new" else "fixed"]


def test_passing_errors_cost_only_their_retries(tmp_path):
    def handler(request):
        fault = zlib.crc32(b"%d" % request.number) % 15
        return {0: Answer(status=500), 1: Answer(hang_up=True)}.get(fault, "right")

    with Endpoint(handler) as endpoint:
        worker = bench(tmp_path, model=model(endpoint))
        assert statuses(run(worker.screen(50))) == {"ok"}
    assert 50 < worker.spend.calls == len(endpoint.requests) < 70


def test_cases_that_always_fail_do_not_pass_for_an_outage(tmp_path):
    with Endpoint(lambda request: Answer(status=500) if 2 <= int(request.last) < 8 else "right") as endpoint:
        outcomes = run(bench(tmp_path, model=model(endpoint), concurrency=1).screen(9))
    assert [outcome.status for outcome in outcomes] == ["ok"] * 2 + ["outage"] * 6 + ["ok"]


def test_a_short_outage_loses_no_case(tmp_path):
    with Endpoint(lambda request: Answer(status=503) if 10 <= request.number < 24 else "right") as endpoint:
        assert statuses(run(bench(tmp_path, model=model(endpoint), concurrency=8).screen(30))) == {"ok"}


def test_a_long_outage_stops_cheaply_and_the_run_resumes(tmp_path):
    with Endpoint(lambda request: "right" if request.number < 20 else Answer(status=503)) as endpoint:
        settings = {"model": model(endpoint), "concurrency": 8, "patience": 1, "run": "night"}
        with pytest.raises(OutageError, match="resume"):
            run(bench(tmp_path, **settings).screen(40))
        assert (spent := len(endpoint.requests)) < 20 + 3 * 8
        endpoint.handler = lambda request: "right"
        worker = bench(tmp_path, **settings)
        assert statuses(run(worker.screen(40))) == {"ok"}
    assert len(endpoint.requests) == spent + 20 == worker.spend.calls


def test_a_judge_that_is_down_stops_the_run_though_the_target_answers(tmp_path, code):
    agent = code(JUDGE)
    with Endpoint(lambda request: "1" if request.number < 3 else Answer(status=503)) as endpoint:
        settings = {"target": agent.spec("answer"), "scorer": agent.spec("judge"), "concurrency": 2}
        worker = bench(tmp_path, model=model(endpoint), patience=0.5, **settings)
        with pytest.raises(OutageError):
            run(worker.screen(200))
    assert worker.spend.calls < 30


def test_a_pause_beyond_patience_stops_at_once(tmp_path):
    with Endpoint(lambda request: Answer(status=429, headers={"Retry-After": "3600"})) as endpoint:
        with pytest.raises(OutageError, match="3600 seconds"):
            run(bench(tmp_path, model=model(endpoint), concurrency=1).screen(5))
        assert len(endpoint.requests) == 1


@pytest.mark.parametrize("caller", ["target", "judge", "own judge", "proposer"])
@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        (Answer(f"Incorrect API key provided: {KEY[:12]}***", status=401), "refuses the key"),
        (Answer("You exceeded your current quota.", status=429), "quota is used up"),
        (Answer("Unsupported parameter: temperature", status=400), "refuses the request"),
    ],
)
def test_what_a_person_must_mend_stops_the_run_with_one_line(tmp_path, code, caller, answer, advice):
    with Endpoint(lambda request: answer) as endpoint:
        agent = code(
            f"{JUDGE}\nimport openai\ndef own(output, target):\n"
            f"    openai.OpenAI(base_url={endpoint.url!r}, api_key='x', max_retries=0)"
            ".chat.completions.create(model='m', messages=[])"
        )
        settings = {
            "judge": {"target": agent.spec("answer"), "scorer": agent.spec("judge")},
            "own judge": {"target": agent.spec("answer"), "scorer": agent.spec("own")},
        }.get(caller, {})
        worker = bench(tmp_path, model=model(endpoint), concurrency=1, **settings)
        with pytest.raises(SetupError, match=advice) as caught:
            run(worker.propose("reflect") if caller == "proposer" else worker.screen(20))
    assert len(endpoint.requests) == 1 and caught.value.exit_code == 2
    assert "\n" not in str(caught.value) and KEY[:12] not in str(caught.value)


def test_one_case_that_is_too_long_does_not_stop_the_run(tmp_path):
    refusal = Answer("This model's maximum context length is 8192 tokens.", status=400)
    with Endpoint(lambda request: refusal if request.last == "1" else "right") as endpoint:
        outcomes = run(bench(tmp_path, model=model(endpoint)).screen(3))
    assert [outcome.status for outcome in outcomes] == ["ok", "crashed", "ok"]


def test_an_outage_that_the_agent_wraps_is_still_an_outage():
    try:
        try:
            raise ConnectionError
        except ConnectionError:
            raise RuntimeError("Sorry, try later.")  # noqa: B904
    except RuntimeError as error:
        assert faults.blame(error) == "provider"


def test_a_judge_that_slips_one_time_in_five_is_the_one_counted(tmp_path, code):
    agent = code(JUDGE)
    with Endpoint(lambda request: "Hard to say." if request.number % 5 == 0 else "1") as endpoint:
        settings = {"target": agent.spec("answer"), "scorer": agent.spec("judge")}
        found = run(bench(tmp_path, model=model(endpoint), **settings).compare(20))
    assert sum(side["unscored"] for side in found["failed"].values()) == 8
    assert not found["broken"] and not found["fixed"] and found["verdict"] != "released"
