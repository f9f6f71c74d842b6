"""Writes SmolLM2's safetensors weights as the GGUF file that llama.cpp serves."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors
from numpy.typing import NDArray

from keepgate.models.files import hub_file

Weights = NDArray[np.float32]


def convert(repository: str, path: Path) -> None:
    shape = _read_json(repository, "config.json")
    writer = gguf.GGUFWriter(path, "llama")
    _add_shape(writer, shape)
    _add_tokenizer(writer, shape, _read_json(repository, "tokenizer.json"))
    _add_weights(writer, shape, hub_file(repository, "model.safetensors"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _read_json(repository: str, name: str) -> Any:
    return json.loads(hub_file(repository, name).read_bytes())


def _add_shape(writer: Any, shape: dict[str, Any]) -> None:
    writer.add_block_count(shape["num_hidden_layers"])
    writer.add_context_length(shape["max_position_embeddings"])
    writer.add_embedding_length(shape["hidden_size"])
    writer.add_feed_forward_length(shape["intermediate_size"])
    writer.add_head_count(shape["num_attention_heads"])
    writer.add_head_count_kv(shape["num_key_value_heads"])
    writer.add_rope_dimension_count(shape["hidden_size"] // shape["num_attention_heads"])
    writer.add_rope_freq_base(shape["rope_theta"])
    writer.add_layer_norm_rms_eps(shape["rms_norm_eps"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)


def _add_tokenizer(writer: Any, shape: dict[str, Any], tokenizer: dict[str, Any]) -> None:
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(shape["bos_token_id"])
    writer.add_eos_token_id(shape["eos_token_id"])
    writer.add_add_bos_token(False)


def _add_weights(writer: Any, shape: dict[str, Any], source: Path) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, shape["num_hidden_layers"])
    quantised = gguf.GGMLQuantizationType.Q8_0
    tensors = safetensors.deserialize(source.read_bytes())  # type: ignore[no-untyped-call]
    for name, tensor in sorted(tensors):
        weights = _widen(tensor["data"]).reshape(tensor["shape"])
        if name.endswith("q_proj.weight"):
            weights = _interleave(weights, shape["num_attention_heads"])
        elif name.endswith("k_proj.weight"):
            weights = _interleave(weights, shape["num_key_value_heads"])
        renamed = names.get_name(name, try_suffixes=(".weight",))
        if weights.ndim == 1:
            writer.add_tensor(renamed, weights)
        else:
            writer.add_tensor(renamed, gguf.quantize(weights, quantised), raw_dtype=quantised)


def _widen(data: bytes) -> Weights:
    """numpy has no bfloat16, which is the top half of a float32."""
    return (np.frombuffer(data, np.uint16).astype(np.uint32) << 16).view(np.float32)


def _interleave(weights: Weights, heads: int) -> Weights:
    """transformers rotates the two halves of a head against each other, and llama.cpp adjacent pairs."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
