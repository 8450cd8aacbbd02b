"""Writes tiny checkpoints: one model as a Hugging Face folder or a GGUF file, or a scripted model.

    write_gguf(tmp_path / "tiny.gguf", TinyModel(context=256))
    write_folder(tmp_path / "tiny", TinyModel("qwen3"), dtype="BF16")
    write_scripted(tmp_path / "hello.gguf", chain("\\n", "Hello", " world"))

Random weights depend only on the TinyModel, and are exact in F32, F16 and BF16 alike.
"""

import itertools
import json
import math
import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from tests.support import tiny_tokenizer

Weights = dict[str, NDArray[np.float32]]  # by Hugging Face name
# Turns a matrix, given with its GGUF name, into the array to store and its type.
Encoder = Callable[[str, NDArray[np.float32]], tuple[NDArray[Any], gguf.GGMLQuantizationType]]


@dataclass(frozen=True)
class TinyModel:
    model_type: str = "llama"  # or "mistral", "qwen2", "qwen3"
    layers: int = 2
    width: int = 64
    mlp_width: int = 96
    heads: int = 4
    kv_heads: int = 2
    head_size: int = 16
    vocabulary: int = len(tiny_tokenizer.PIECES)  # or more
    context: int = 2048
    norm_epsilon: float = 1e-5
    tied: bool = False
    biases: bool = False  # on every projection of a llama; qwen2 always has its three
    window: int | None = None
    first_windowed_layer: int = 0  # for qwen2 and qwen3
    rope_theta: float = 10000.0
    rope_scaling: Mapping[str, Any] = field(default_factory=dict)  # as in config.json
    chat_template: str | None = tiny_tokenizer.CHAT_TEMPLATE
    seed: int = 0

    @property
    def architecture(self) -> str:
        return "llama" if self.model_type == "mistral" else self.model_type


def tensor_shapes(model: TinyModel) -> dict[str, tuple[int, ...]]:
    queries, keys = model.heads * model.head_size, model.kv_heads * model.head_size
    projections = {
        "self_attn.q_proj": (queries, model.width),
        "self_attn.k_proj": (keys, model.width),
        "self_attn.v_proj": (keys, model.width),
        "self_attn.o_proj": (model.width, queries),
        "mlp.gate_proj": (model.mlp_width, model.width),
        "mlp.up_proj": (model.mlp_width, model.width),
        "mlp.down_proj": (model.width, model.mlp_width),
    }
    norms = {"input_layernorm": model.width, "post_attention_layernorm": model.width}
    if model.model_type == "qwen3":
        norms |= {"self_attn.q_norm": model.head_size, "self_attn.k_norm": model.head_size}
    biased = list(projections)[: 3 if model.model_type == "qwen2" else 7 if model.biases else 0]

    shapes = {
        "model.embed_tokens.weight": (model.vocabulary, model.width),
        "model.norm.weight": (model.width,),
    }
    if not model.tied:
        shapes["lm_head.weight"] = (model.vocabulary, model.width)
    for layer in range(model.layers):
        prefix = f"model.layers.{layer}"
        shapes |= {f"{prefix}.{name}.weight": shape for name, shape in projections.items()}
        shapes |= {f"{prefix}.{name}.weight": (size,) for name, size in norms.items()}
        shapes |= {f"{prefix}.{name}.bias": projections[name][:1] for name in biased}
    return shapes


def random_weights(model: TinyModel) -> Weights:
    """Small integers times a power of two, scaled so that activations and logits spread by about 1."""
    random = np.random.RandomState(model.seed)  # unlike a Generator, the same in every version of numpy
    weights = {}
    for name, shape in tensor_shapes(model).items():
        if "norm" in name:
            values = random.randint(64, 193, shape) / 128
        else:
            inputs = shape[1] if len(shape) == 2 else 16
            values = random.randint(-127, 128, shape) / 2.0 ** round(math.log2(73 * math.sqrt(inputs)))
        weights[name] = values.astype(np.float32)
    return weights


def hugging_face_config(model: TinyModel) -> dict[str, Any]:
    config: dict[str, Any] = {
        "architectures": [f"{model.model_type.capitalize()}ForCausalLM"],
        "model_type": model.model_type,
        "num_hidden_layers": model.layers,
        "hidden_size": model.width,
        "intermediate_size": model.mlp_width,
        "num_attention_heads": model.heads,
        "num_key_value_heads": model.kv_heads,
        "head_dim": model.head_size,
        "vocab_size": model.vocabulary,
        "max_position_embeddings": model.context,
        "hidden_act": "silu",
        "rms_norm_eps": model.norm_epsilon,
        "tie_word_embeddings": model.tied,
        "rope_theta": model.rope_theta,
        "rope_scaling": dict(model.rope_scaling) or None,
        "eos_token_id": tiny_tokenizer.token_id(tiny_tokenizer.END),
    }
    if model.model_type == "llama":
        return config | {"attention_bias": model.biases, "mlp_bias": model.biases}
    if model.model_type != "mistral":
        config |= {"use_sliding_window": bool(model.window), "max_window_layers": model.first_windowed_layer}
    return config | {"sliding_window": model.window}


def write_safetensors(path: Path, weights: Weights, dtype: str) -> None:
    """By hand, because the safetensors package takes no BF16 from numpy."""
    header: dict[str, Any] = {"__metadata__": {"format": "pt"}}
    data = bytearray()
    for name, values in weights.items():
        start = len(data)
        data += gguf.quantize(values, gguf.GGMLQuantizationType[dtype]).tobytes()
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": [start, len(data)]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def write_folder(
    folder: Path,
    model: TinyModel | None = None,
    *,
    dtype: str = "F32",
    shards: int = 1,
    weights: Weights | None = None,
) -> Path:
    model = model or TinyModel()
    weights = weights or random_weights(model)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(hugging_face_config(model)))
    tiny_tokenizer.write_to_folder(folder, model.chat_template)
    if shards == 1:
        write_safetensors(folder / "model.safetensors", weights, dtype)
        return folder

    weight_map: dict[str, str] = {}
    for shard in range(shards):
        file = f"model-{shard + 1:05}-of-{shards:05}.safetensors"
        names = list(weights)[shard::shards]
        write_safetensors(folder / file, {name: weights[name] for name in names}, dtype)
        weight_map |= dict.fromkeys(names, file)
    (folder / "model.safetensors.index.json").write_text(
        json.dumps({"metadata": {}, "weight_map": weight_map})
    )
    return folder


def _llama3_rope_divisors(model: TinyModel) -> NDArray[np.float32]:
    scaling = model.rope_scaling
    frequencies = model.rope_theta ** -(np.arange(0, model.head_size, 2) / model.head_size)
    turns = scaling["original_max_position_embeddings"] * frequencies / (2 * math.pi)
    kept = np.interp(
        turns, [scaling["low_freq_factor"], scaling["high_freq_factor"]], [1 / scaling["factor"], 1]
    )
    return np.array(1 / kept, dtype=np.float32)


def add_config(writer: gguf.GGUFWriter, model: TinyModel) -> None:
    writer.add_block_count(model.layers)
    writer.add_context_length(model.context)
    writer.add_embedding_length(model.width)
    writer.add_feed_forward_length(model.mlp_width)
    writer.add_head_count(model.heads)
    writer.add_head_count_kv(model.kv_heads)
    writer.add_key_length(model.head_size)
    writer.add_value_length(model.head_size)
    writer.add_layer_norm_rms_eps(model.norm_epsilon)
    writer.add_rope_freq_base(model.rope_theta)
    if model.window:
        writer.add_sliding_window(model.window)
    if model.first_windowed_layer:
        writer.add_sliding_window_pattern(
            [layer >= model.first_windowed_layer for layer in range(model.layers)]
        )
    if model.rope_scaling.get("rope_type") == "llama3":
        writer.add_tensor("rope_freqs.weight", _llama3_rope_divisors(model))
    elif model.rope_scaling:
        writer.add_rope_scaling_type(gguf.RopeScalingType(model.rope_scaling["rope_type"]))
        writer.add_rope_scaling_factor(model.rope_scaling["factor"])
    if model.chat_template:
        writer.add_chat_template(model.chat_template)


def interleave_head_halves(values: NDArray[np.float32], head_size: int) -> NDArray[np.float32]:
    """GGUF's llama keeps the two rows of a rotated pair side by side."""
    return values.reshape(-1, 2, head_size // 2, *values.shape[1:]).swapaxes(1, 2).reshape(values.shape)


def write_gguf(
    path: Path,
    model: TinyModel | None = None,
    *,
    dtype: str | Encoder = "F32",
    weights: Weights | None = None,
    metadata: Mapping[str, Any] | None = None,
    extra_pieces: Sequence[bytes] = (),
    tensors_per_file: int = 0,
) -> Path:
    """`dtype` applies to matrices. `metadata` adds or replaces keys. Returns the first file, if split."""
    model = model or TinyModel()
    writer = gguf.GGUFWriter(path, model.architecture, split_max_tensors=tensors_per_file)
    add_config(writer, model)
    tiny_tokenizer.add_to_gguf(writer, model.vocabulary, extra_pieces)
    for key, value in (metadata or {}).items():
        writer.kv_data[0][key] = gguf.GGUFValue(value, gguf.GGUFValueType.get_type(value))

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[model.architecture.upper()], model.layers)
    for source_name, values in (weights or random_weights(model)).items():
        name = names.get_name(source_name, try_suffixes=(".weight", ".bias", ".scale", ".input_scale"))
        name = name or source_name
        stored, stored_type = values, gguf.GGMLQuantizationType.F32
        if model.architecture == "llama" and ("q_proj" in source_name or "k_proj" in source_name):
            stored = interleave_head_halves(values, model.head_size)
        if values.ndim == 2 and isinstance(dtype, str):
            stored_type = gguf.GGMLQuantizationType[dtype]
            stored = gguf.quantize(stored, stored_type)
        elif values.ndim == 2 and callable(dtype):
            stored, stored_type = dtype(name, stored)
        writer.add_tensor(name, stored, raw_dtype=stored_type)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return writer.format_shard_names(path)[0]


Piece = str | bytes


def chain(*pieces: Piece) -> dict[Piece, Piece]:
    """Successors that lead from each piece to the next. A chat prompt ends in "\\n", so start there."""
    successors = dict(itertools.pairwise(pieces))
    if len(successors) != len(pieces) - 1:
        raise ValueError("a piece can have only one successor")
    return successors


def write_scripted(path: Path, successors: Mapping[Piece, Piece], **options: Any) -> Path:
    """A real GGUF model in which each piece is one token, and is always followed by its successor.

    Every other token is followed by <|im_end|>. A piece that the tiny tokenizer lacks is added to it, and
    may be any bytes, such as part of a character. `options` are TinyModel's.
    """

    def as_bytes(piece: Piece) -> bytes:
        return piece.encode() if isinstance(piece, str) else piece

    table = {as_bytes(piece): as_bytes(successor) for piece, successor in successors.items()}
    pieces = list(dict.fromkeys([*tiny_tokenizer.PIECES, *table, *table.values()]))
    following = [pieces.index(table.get(piece, tiny_tokenizer.END.encode())) for piece in pieces]
    output = 4 * np.eye(len(pieces), dtype=np.float32)[following]
    return _write_lookup(path, output, pieces[len(tiny_tokenizer.PIECES) :], **options)


def write_bigram(path: Path, logits: NDArray[np.float32]) -> Path:
    """A real GGUF model whose logits after token t are `logits[t]`."""
    one_hot_norm = math.sqrt(1 / _width_for(len(logits)) + TinyModel.norm_epsilon)
    return _write_lookup(path, logits * np.float32(one_hot_norm), [])


def _width_for(tokens: int) -> int:
    return -(-tokens // 64) * 64


def _write_lookup(
    path: Path, output: NDArray[np.float32], extra_pieces: Sequence[bytes], **options: Any
) -> Path:
    """The layer adds nothing, so the output matrix (given transposed) sees the last token, one-hot."""
    size = len(output)
    model = TinyModel(layers=1, width=_width_for(size), vocabulary=size, **options)
    weights = {
        name: np.full(shape, "norm" in name, np.float32) for name, shape in tensor_shapes(model).items()
    }
    weights["model.embed_tokens.weight"][:, :size] = np.eye(size)
    weights["lm_head.weight"][:, :size] = output.T
    return write_gguf(path, model, weights=weights, extra_pieces=extra_pieces)
