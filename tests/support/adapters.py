"""Writes one random LoRA adapter for a TinyModel, as a PEFT folder or a GGUF file.

Its weights are exact in F32, F16 and BF16 alike.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from tests.support.checkpoints import (
    TinyModel,
    Weights,
    interleave_head_halves,
    tensor_shapes,
    write_safetensors,
)

PROJECTIONS = ("q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj")
PREFIX = "base_model.model."


@dataclass(frozen=True)
class TinyAdapter:
    model: TinyModel = field(default_factory=TinyModel)
    targets: Sequence[str] = PROJECTIONS  # endings of modules' names
    rank: int = 4
    alpha: float = 8
    ranks: Mapping[str, int] = field(default_factory=dict)  # by ending, where they differ
    config: Mapping[str, Any] = field(default_factory=dict)  # more of adapter_config.json
    seed: int = 0


def adapter_weights(adapter: TinyAdapter) -> Weights:
    """By PEFT's names."""
    random = np.random.RandomState(adapter.seed)
    weights = {}
    for name, sizes in tensor_shapes(replace(adapter.model, tied=False)).items():
        module = name.removesuffix(".weight")
        if not module.endswith(tuple(adapter.targets)):
            continue
        rank = next((rank for ending, rank in adapter.ranks.items() if module.endswith(ending)), adapter.rank)
        outputs, inputs = sizes
        for half, shape in (("A", (rank, inputs)), ("B", (outputs, rank))):
            codes = random.randint(-127, 128, shape)
            codes[:, ::32] = 127  # which makes them exact in Q8_0 too
            weights[f"{PREFIX}{module}.lora_{half}.weight"] = (codes / 1024).astype(np.float32)
    return weights


def write_peft(
    folder: Path, adapter: TinyAdapter, dtype: str = "F32", weights: Weights | None = None
) -> Path:
    config = {
        "peft_type": "LORA",
        "task_type": "CAUSAL_LM",
        "r": adapter.rank,
        "lora_alpha": adapter.alpha,
        "target_modules": adapter.targets,
        "rank_pattern": adapter.ranks,
        **adapter.config,
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "adapter_config.json").write_text(json.dumps(config, sort_keys=True))
    write_safetensors(folder / "adapter_model.safetensors", weights or adapter_weights(adapter), dtype)
    return folder


def write_gguf_adapter(
    path: Path, adapter: TinyAdapter, dtype: str = "F32", metadata: Mapping[str, Any] | None = None
) -> Path:
    """The format has one alpha and no rsLoRA, so `adapter.config` is not written."""
    model = adapter.model
    writer = gguf.GGUFWriter(path, model.architecture)
    keys = {"general.type": "adapter", "adapter.type": "lora", "adapter.lora.alpha": float(adapter.alpha)}
    for key, value in (keys | dict(metadata or {})).items():
        writer.kv_data[0][key] = gguf.GGUFValue(value, gguf.GGUFValueType.get_type(value))

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[model.architecture.upper()], model.layers)
    stored_type = gguf.GGMLQuantizationType[dtype]
    for name, values in adapter_weights(adapter).items():
        module, half, _ = name.removeprefix(PREFIX).rsplit(".", 2)
        permuted = (
            model.architecture == "llama" and half == "lora_B" and module.endswith(("q_proj", "k_proj"))
        )
        stored = interleave_head_halves(values, model.head_size) if permuted else values
        writer.add_tensor(
            f"{names.get_name(module)}.weight.{half.lower()}",
            gguf.quantize(stored, stored_type),
            raw_dtype=stored_type,
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
