"""Turns texts into unit vectors, on this machine or at an endpoint."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from keepgate.errors import OutageError, SetupError
from keepgate.models.client import connection
from keepgate.models.files import hub_file, require_extra
from keepgate.models.settings import ModelSettings

if TYPE_CHECKING:
    from openai.types import CreateEmbeddingResponse

Vectors = NDArray[np.float32]

MINILM = "Xenova/all-MiniLM-L6-v2"
MINILM_TOKENS = 256
TEXTS_A_REQUEST = 32


class Embedder(Protocol):
    name: str
    """Two embedders of one name give the same vectors."""

    def embed_all(self, texts: Sequence[str]) -> Vectors:
        """One row a text. Blocks, so it is for setting up."""

    async def embed(self, text: str) -> Vectors: ...


class LocalEmbedder:
    name = MINILM

    def __init__(self) -> None:
        purpose = "A router without router.embedding_model"
        require_extra(purpose, "onnxruntime", "tokenizers", "huggingface_hub")
        import onnxruntime
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(hub_file(MINILM, "tokenizer.json")))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MINILM_TOKENS)
        options = onnxruntime.SessionOptions()
        # More threads would spin on the cores that the chat model needs.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            hub_file(MINILM, "onnx/model.onnx"), options, providers=["CPUExecutionProvider"]
        )

    def embed_all(self, texts: Sequence[str]) -> Vectors:
        return np.stack([self._embed(text) for text in texts])

    async def embed(self, text: str) -> Vectors:
        return await asyncio.to_thread(self._embed, text)

    def _embed(self, text: str) -> Vectors:
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return _unit(self._session.run(None, feed)[0][0].mean(axis=0))


class EndpointEmbedder:
    def __init__(self, settings: ModelSettings, model: str) -> None:
        import openai

        if settings.is_local:
            raise SetupError(
                "keepgate.yaml: the local model has no /embeddings. Remove router.embedding_model."
            )
        # Nothing else retries the set-up, while the caller retries a case.
        self._setup = openai.OpenAI(**connection(settings), timeout=settings.timeout, max_retries=5)
        self._client = openai.AsyncOpenAI(**connection(settings), timeout=settings.timeout, max_retries=0)
        self._model = model
        self.name = f"{model} at {self._client.base_url}"

    def embed_all(self, texts: Sequence[str]) -> Vectors:
        starts = range(0, len(texts), TEXTS_A_REQUEST)
        return np.concatenate([self._embed_batch(texts[at : at + TEXTS_A_REQUEST]) for at in starts])

    async def embed(self, text: str) -> Vectors:
        reply = await self._client.embeddings.create(model=self._model, input=[text], encoding_format="float")
        return _vectors(reply, 1).ravel()

    def _embed_batch(self, texts: Sequence[str]) -> Vectors:
        import openai

        try:
            reply = self._setup.embeddings.create(
                model=self._model, input=list(texts), encoding_format="float"
            )
        except (openai.APIConnectionError, openai.RateLimitError, openai.InternalServerError) as error:
            raise OutageError(
                f"Cannot embed the router's neighbours: {error} Check model.base_url, or try again later."
            ) from error
        except openai.APIStatusError as error:
            raise SetupError(
                f"keepgate.yaml: the endpoint answered {error.status_code} when asked for embeddings by "
                f"{self._model!r}. Check router.embedding_model and the key."
            ) from error
        return _vectors(reply, len(texts))


def _vectors(reply: CreateEmbeddingResponse, count: int) -> Vectors:
    if len(reply.data) != count:
        raise SetupError(
            f"The endpoint gave {len(reply.data)} embeddings for {count} texts. Check router.embedding_model."
        )
    return _unit([item.embedding for item in sorted(reply.data, key=lambda item: item.index or 0)])


def _unit(values: ArrayLike) -> Vectors:
    vectors = np.asarray(values, dtype=np.float32)
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), dtype=np.float32)
