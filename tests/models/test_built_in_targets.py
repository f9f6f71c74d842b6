import asyncio
import json

import pytest
from support.endpoint import Answer, Endpoint, bag_of_words

from keepgate.errors import SetupError
from keepgate.models.neighbours import Neighbour, vote
from keepgate.models.settings import ModelSettings, RouterSettings
from keepgate.targets.chat import chat
from keepgate.targets.labels import Labels
from keepgate.targets.router import router

ROWS = [
    {"input": "lost card", "target": "card_lost"},
    {"input": "my card fee", "target": "fee_question"},
    {"input": "I lost my card", "target": "card_lost"},
    {"input": "transfer late", "target": "transfer_issue"},
]


def ask_chat(config, text="hi", answer="ok", **settings):
    with Endpoint(lambda request: answer) as endpoint:
        target = chat(ModelSettings(name="m", base_url=endpoint.url, **settings))
        return asyncio.run(target(config, text)), endpoint.requests[0]


@pytest.fixture
def build(tmp_path, cache):
    def build(endpoint, rows=ROWS, embedding_model="e", **settings):
        (tmp_path / "n.jsonl").write_text("\n".join(map(json.dumps, rows)))
        settings = RouterSettings(neighbours="n.jsonl", embedding_model=embedding_model, **settings)
        return router(ModelSettings(name="m", base_url=endpoint.url), settings, tmp_path)

    return build


def retrieval(top_k, cutoff):
    return {"params": {"retrieval_top_k": top_k, "retrieval_similarity_cutoff": cutoff}}


def test_placeholders_are_filled_once_and_other_braces_stay():
    config = {
        "system_prompt": 'Q: {message} C: {context} {"a": 1} {} {other}',
        "context": "facts",
        "exemplars": [{"input": '{"a": 1} {input}', "output": "{}"}],
        "tips": [{"kind": "strategy", "domain": "d", "trigger": "*", "text": "Mind {input}."}],
    }
    _, request = ask_chat(config, r"{context} \1")
    assert [(message["role"], message["content"]) for message in request.messages] == [
        (
            "system",
            'Q: {context} \\1 C: facts {"a": 1} {} {other}\n\n'
            "## LESSONS LEARNED (from prior runs)\n- Mind {input}.",
        ),
        ("user", '{"a": 1} {input}'),
        ("assistant", "{}"),
        ("user", r"{context} \1"),
    ]


def test_params_override_the_model_settings():
    _, request = ask_chat(
        {"params": {"temperature": 0, "max_tokens": 5, "x": 1}}, temperature=1, max_tokens=9
    )
    assert (request.body["temperature"], request.body["max_completion_tokens"]) == (0, 5)
    assert "x" not in request.body


def test_usage_is_priced_and_missing_usage_is_not_zero():
    price = {"input": 1, "output": 2}
    reply, _ = ask_chat({}, answer=Answer("ok", usage=(100, 10)), price=price)
    assert reply == {"output": "ok", "input_tokens": 100, "output_tokens": 10, "cost": pytest.approx(0.00012)}
    assert ask_chat({}, answer=Answer("ok", usage=False), price=price)[0] == {"output": "ok"}


@pytest.mark.parametrize(
    "config", [{"exemplars": [{"input": "a"}]}, {"tips": "a"}, {"params": [1]}, {"system_prompt": [1]}]
)
def test_a_malformed_config_names_its_key(config):
    with pytest.raises(SetupError, match=f"agent.yaml: .*{next(iter(config))}"):
        ask_chat(config)


def test_the_router_shows_exemplars_then_neighbours_nearest_last(build):
    config = retrieval(2, 0.1) | {"exemplars": [{"input": "a joke", "output": "out_of_scope"}]}
    with Endpoint(lambda request: " Out of scope.\n") as endpoint:
        reply = asyncio.run(build(endpoint)(config, "I lost my card today"))
    shown = ["a joke", "out of scope", "lost card", "card lost", "I lost my card", "card lost"]
    assert [message["content"] for message in endpoint.chats[0].messages] == [*shown, "I lost my card today"]
    assert "grammar" not in endpoint.chats[0].body
    assert (reply["output"], reply["retrieved"]) == ("out_of_scope", ["card_lost", "card_lost"])


@pytest.mark.parametrize(
    ("top_k", "cutoff", "ids"), [(9, 0.1, ["2", "0", "1"]), (9, 0.8, ["2"]), (9, 0.95, []), (0, 0, [])]
)
def test_retrieval_obeys_its_params_and_reports_ids(build, top_k, cutoff, ids):
    with Endpoint() as endpoint:
        route = build(endpoint, [row | {"id": str(number)} for number, row in enumerate(ROWS)])
        assert asyncio.run(route(retrieval(top_k, cutoff), "I lost my card today"))["retrieved"] == ids


@pytest.mark.parametrize(("top_k", "cutoff"), [(-1, 0.5), (2.5, 0.5), (True, 0.5), (3, 80), (3, "high")])
def test_bad_retrieval_params_are_refused(build, top_k, cutoff):
    with Endpoint() as endpoint, pytest.raises(SetupError, match=r"params\.retrieval_"):
        asyncio.run(build(endpoint)(retrieval(top_k, cutoff), "hi"))


def test_a_text_is_embedded_once_for_a_model(build):
    embedded = []

    async def twice(route):
        return [await route({}, "hello") for _ in range(2)]

    with Endpoint(embed=lambda text: embedded.append(text) or bag_of_words(text)) as endpoint:
        build(endpoint)
        asyncio.run(twice(build(endpoint)))
        assert embedded == [*(row["input"] for row in ROWS), "hello"]
        build(endpoint, embedding_model="another")
        assert len(embedded) == 2 * len(ROWS) + 1


def test_an_endpoint_without_embeddings_is_a_set_up_error(build, cache):
    with Endpoint(embed=lambda text: Answer(status=404)) as endpoint, pytest.raises(SetupError, match="404"):
        build(endpoint)
    assert not list(cache.glob("*.npy"))


def test_labels_come_back_exactly():
    names = [
        "spam",
        "a_b",
        "a b",
        "A_B",
        "Refund_not_showing_up",
        "reverted_payment?",
        '{"a_b": 1}',
        "*",
        ".",
    ]
    labels = Labels(names)
    assert [labels.read(labels.words(name)) for name in names] == names
    assert labels.words('{"a_b": 1}') == '{"a_b": 1}'
    assert labels.read("`refund_not_showing_up`") == "Refund_not_showing_up"
    assert [labels.read(answer) for answer in ("not spam", "")] == ["not spam", ""]


def test_a_vote_weighs_similarity():
    found = [Neighbour("", label, None, weight) for label, weight in [("a", 0.9), ("b", 0.5), ("b", 0.5)]]
    assert (vote(found), vote(found[:2]), vote([])) == ("b", "a", None)
