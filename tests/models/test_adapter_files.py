"""Adapters of both kinds, on models of both kinds, give what PEFT gives, or are refused by name."""

import json
from dataclasses import replace

import numpy as np
import pytest

from tests.models.predictions import each_kernel_set, largest_error, predict
from tests.oracle import adapter_cases
from tests.oracle.adapter_cases import PEFT_CASES, PLAIN_CASES
from tests.support.adapters import PREFIX, TinyAdapter, adapter_weights, write_gguf_adapter, write_peft
from tests.support.checkpoints import TinyModel, write_folder, write_gguf
from tests.support.server import run_sluice

STORED = json.loads(adapter_cases.EXPECTED_PATH.read_text())
assert STORED["version"] == adapter_cases.EXPECTED_VERSION
TOLERANCE = 0.005  # in nats, as for models without adapters


def error_from_peft(folder, name, write_model, write_adapter, *flags, dtype="F32"):
    adapters = (PLAIN_CASES | PEFT_CASES)[name]
    listed = ",".join(
        f"{write_adapter(folder / f'adapter{number}', adapter, dtype)}:{scale}"
        for number, (adapter, scale) in enumerate(adapters)
    )
    model = write_model(folder / "model", adapters[0][0].model)
    actual = predict(model, "--lora-scaled", listed, *flags, lengths=adapter_cases.PROMPT_LENGTHS)
    return largest_error(actual, STORED["cases"][name])


@pytest.mark.parametrize("write_adapter", [write_peft, write_gguf_adapter])
@pytest.mark.parametrize("write_model", [write_folder, write_gguf])
@pytest.mark.parametrize("name", PLAIN_CASES)
def test_each_pairing_of_files_matches_peft(tmp_path, name, write_model, write_adapter):
    assert error_from_peft(tmp_path, name, write_model, write_adapter) < TOLERANCE


@pytest.mark.parametrize("name", PEFT_CASES)
def test_each_way_of_scaling_matches_peft(tmp_path, name):
    assert error_from_peft(tmp_path, name, write_gguf, write_peft) < TOLERANCE


@each_kernel_set
@pytest.mark.parametrize(
    ("name", "write", "dtype"),
    [
        ("odd-sizes", write_peft, "BF16"),
        ("odd-sizes", write_gguf_adapter, "F16"),
        ("llama3-tied", write_gguf_adapter, "Q8_0"),
    ],
)
def test_each_type_matches_peft(tmp_path, name, write, dtype, kernels):
    assert error_from_peft(tmp_path, name, write_folder, write, "--kernels", kernels, dtype=dtype) < TOLERANCE


@pytest.mark.parametrize("name", PLAIN_CASES | PEFT_CASES)
def test_the_tolerance_is_too_tight_for_a_slightly_wrong_scale(tmp_path, name):
    def write_stronger(path, adapter, dtype):
        return write_peft(path, replace(adapter, alpha=1.1 * adapter.alpha), dtype)

    assert error_from_peft(tmp_path, name, write_folder, write_stronger) > 2 * TOLERANCE


def refusal(model, adapter):
    result = run_sluice("-m", model, "--port", 0, "--lora", adapter)
    assert result.returncode == 1 and str(adapter) in result.stderr
    return result.stderr


@pytest.mark.parametrize(
    "config",
    [
        {"use_dora": True},
        {"modules_to_save": ["lm_head"]},
        {"bias": "all"},
        {"lora_bias": True},
        {"peft_type": "IA3"},
        {"init_lora_weights": "pissa_niter_4"},
        {"layer_replication": [[0, 2], [1, 2]]},
        {"trainable_token_indices": [1]},
        {"alora_invocation_tokens": [1]},
        {"arrow_config": {"top_k": 3}},
        {"alpha_pattern": {"(": 1}},
        {"rank_pattern": [1]},
        {"lora_alpha": "8"},
    ],
    ids=lambda config: next(iter(config)),
)
def test_a_setting_that_is_not_computed_is_refused_by_name(tmp_path, tiny_gguf, config):
    assert next(iter(config)) in refusal(tiny_gguf, write_peft(tmp_path / "a", TinyAdapter(config=config)))


@pytest.mark.parametrize(
    "name",
    [
        "model.embed_tokens.lora_embedding_A",
        "lm_head.base_layer.weight",
        "model.layers.2.mlp.up_proj.lora_A.weight",
        "model.layers.0.mlp.up_proj.lora_magnitude_vector",
        "lm_head.lora_A.weight",  # without its other half
    ],
)
def test_a_tensor_that_is_not_computed_is_refused_by_name(tmp_path, tiny_gguf, name):
    weights = adapter_weights(TinyAdapter()) | {PREFIX + name: np.ones((4, 64), np.float32)}
    message = refusal(tiny_gguf, write_peft(tmp_path / "a", TinyAdapter(), weights=weights))
    assert name.replace("lm_head.lora_A", "lm_head.lora_B") in message


def test_a_file_that_does_not_fit_the_model_is_refused(tmp_path, tiny_gguf):
    wider, qwen = TinyAdapter(TinyModel(width=128)), TinyAdapter(TinyModel("qwen2"))
    assert "another model" in refusal(tiny_gguf, write_peft(tmp_path / "a", wider))
    assert "rank of 5" in refusal(tiny_gguf, write_peft(tmp_path / "b", TinyAdapter(config={"r": 5})))
    assert "qwen2" in refusal(tiny_gguf, write_gguf_adapter(tmp_path / "c", qwen))
    activated = {"adapter.alora.invocation_tokens": [1]}
    assert "alora" in refusal(
        tiny_gguf, write_gguf_adapter(tmp_path / "d", TinyAdapter(), metadata=activated)
    )
    assert "not a LoRA adapter" in refusal(tiny_gguf, tiny_gguf)
    assert "adapter_config.json" in refusal(tiny_gguf, tmp_path)
    assert "No such file" in refusal(tiny_gguf, tmp_path / "absent")


def test_an_adapter_is_refused_where_embeddings_would_ignore_it(tmp_path, tiny_gguf):
    result = run_sluice(
        "-m", tiny_gguf, "--port", 0, "--embeddings", "--lora", write_peft(tmp_path, TinyAdapter())
    )
    assert result.returncode == 1 and "not supported for embeddings" in result.stderr
