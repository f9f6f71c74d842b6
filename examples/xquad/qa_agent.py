"""Answers a question from the sentences that BM25 finds in corpus.jsonl."""

import json
import re
import sqlite3
from functools import cache
from pathlib import Path

import yaml

from keepgate.models import chat_model
from keepgate.models.settings import ModelSettings

HERE = Path(__file__).parent


async def answer(config, input):
    found = retrieve(input, config["params"]["retrieval_top_k"])
    messages = [("system", config["system_prompt"])]
    for exemplar in config.get("exemplars", []):
        messages += [("user", exemplar["input"]), ("assistant", exemplar["output"])]
    passage = " ".join(sentence for _, sentence in found)
    reply = await model().ainvoke([*messages, ("user", f"Passage: {passage}\nQuestion: {input}")])
    return {"output": reply.text, "retrieved": [paragraph for paragraph, _ in found]}


def retrieve(question, count):
    """(paragraph id, sentence) pairs, best first."""
    # Quoted, so that no word of the question is read as FTS5 syntax.
    query = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question)) or '""'
    sql = "SELECT paragraph, sentence FROM sentences WHERE sentences MATCH ? ORDER BY rank LIMIT ?"
    return index().execute(sql, (query, count)).fetchall()


@cache
def index():
    database = sqlite3.connect(":memory:")
    database.execute(
        "CREATE VIRTUAL TABLE sentences USING fts5(paragraph UNINDEXED, sentence, tokenize=porter)"
    )
    with (HERE / "corpus.jsonl").open(encoding="utf-8") as file:
        for row in map(json.loads, file):
            sentences = re.split(r"(?<=[a-z0-9)\"][.!?])\s+(?=[A-Z])", row["text"])
            database.executemany("INSERT INTO sentences VALUES (?, ?)", [(row["id"], s) for s in sentences])
    return database


@cache
def model():
    settings = yaml.safe_load((HERE / "keepgate.yaml").read_text(encoding="utf-8-sig"))
    return chat_model(ModelSettings(**settings["model"]))
