"""The models and inputs whose outputs under transformers are stored in expected.json."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tests.support.checkpoints import TinyModel

EXPECTED_PATH = Path(__file__).with_name("expected.json")
EXPECTED_VERSION = 1

LLAMA3_SCALING = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 128,
}

TINY_MODELS = {
    "llama": TinyModel(kv_heads=4),
    "llama3": TinyModel(
        heads=8, head_size=32, tied=True, rope_theta=5e5, rope_scaling=LLAMA3_SCALING, seed=1
    ),
    "llama-biased": TinyModel(biases=True, rope_scaling={"rope_type": "linear", "factor": 4.0}, seed=2),
    "mistral": TinyModel("mistral", window=40, seed=3),
    "qwen2": TinyModel("qwen2", width=112, heads=7, kv_heads=1, rope_theta=1e6, norm_epsilon=1e-2, seed=4),
    "qwen2-windowed": TinyModel("qwen2", layers=3, window=300, first_windowed_layer=1, seed=5),
    "qwen3": TinyModel("qwen3", head_size=128, tied=True, rope_theta=1e6, norm_epsilon=1e-6, seed=6),
    "odd-sizes": TinyModel(width=66, mlp_width=75, heads=3, kv_heads=1, head_size=22, vocabulary=277, seed=7),
}

# Predictions are checked after this many tokens: around the edges of a page and a window, and deep.
PROMPT_LENGTHS = [1, 2, 32, 33, 40, 41, 70, 640, 641]
PROMPT: list[int] = np.random.RandomState(0).randint(0, 266, max(PROMPT_LENGTHS)).tolist()

REAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REAL_TEXT = (
    "<|im_start|>user\nA sluice gate is 2 metres wide, and the water behind it is 3 metres deep. Explain in "
    "plain words why the bottom of the gate must be stronger than the top, then write a Python function "
    "that gives the pressure at any depth.<|im_end|>\n<|im_start|>assistant\nWater presses harder the "
    "deeper you go, because each layer carries the weight of all the water above it.\n\ndef pressure(depth):"
)
REAL_LENGTHS = [1, 3, 20, 33, 57, 58, 80, 85]

PERPLEXITY_MODEL = TINY_MODELS["llama"]
PERPLEXITY_BASE = replace(PERPLEXITY_MODEL, rope_theta=100.0)
PERPLEXITY_CONTEXT = 301
PERPLEXITY_TEXT = "\n".join(
    f"Gate {gate} lets in {gate**3} litres on the hour.<|im_end|>" for gate in range(24)
)


def expected() -> dict[str, Any]:
    stored: dict[str, Any] = json.loads(EXPECTED_PATH.read_text())
    assert stored["version"] == EXPECTED_VERSION
    return stored
