"""Full-precision models give the log-probabilities that transformers gives."""

from dataclasses import replace
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download

from tests.models.predictions import each_kernel_set, largest_error, predict
from tests.oracle import cases
from tests.support.checkpoints import write_folder, write_gguf

EXPECTED = cases.expected()

# In nats. The weights are exact in every type, so what remains is the F16 cache of keys and values.
TOLERANCE = 0.005
REAL_TOLERANCE = 0.02


@each_kernel_set
@pytest.mark.parametrize(("write", "dtype"), [(write_folder, "BF16"), (write_gguf, "F16")])
@pytest.mark.parametrize("name", cases.TINY_MODELS)
def test_each_architecture_matches_transformers(tmp_path, name, write, dtype, kernels):
    model = write(tmp_path / "model", cases.TINY_MODELS[name], dtype=dtype)
    assert largest_error(predict(model, "--kernels", kernels), EXPECTED["tiny"][name]) < TOLERANCE


@each_kernel_set
@pytest.mark.parametrize(
    ("write", "dtype"),
    [(write_folder, "F32"), (write_folder, "F16"), (write_gguf, "F32"), (write_gguf, "BF16")],
)
def test_each_float_type_matches_transformers(tmp_path, write, dtype, kernels):
    model = write(tmp_path / "model", cases.TINY_MODELS["odd-sizes"], dtype=dtype)
    assert largest_error(predict(model, "--kernels", kernels), EXPECTED["tiny"]["odd-sizes"]) < TOLERANCE


@pytest.mark.parametrize(
    ("write", "split"), [(write_folder, {"shards": 3}), (write_gguf, {"tensors_per_file": 8})]
)
def test_a_model_in_several_files_matches_transformers(tmp_path, write, split):
    model = write(tmp_path / "model", cases.TINY_MODELS["llama3"], **split)
    assert largest_error(predict(model), EXPECTED["tiny"]["llama3"]) < TOLERANCE


@pytest.mark.parametrize(
    ("name", "mistake"),
    [
        ("mistral", {"window": 41}),
        ("qwen2-windowed", {"first_windowed_layer": 2}),
        ("qwen2", {"norm_epsilon": 1.1e-2}),
        ("llama3", {"rope_scaling": cases.LLAMA3_SCALING | {"high_freq_factor": 4.1}}),
    ],
)
def test_the_tolerance_is_too_tight_for_a_slightly_wrong_model(tmp_path, name, mistake):
    model = write_folder(tmp_path, replace(cases.TINY_MODELS[name], **mistake))
    assert largest_error(predict(model), EXPECTED["tiny"][name]) > 4 * TOLERANCE


def test_a_real_model_matches_transformers():
    folder = Path(snapshot_download(cases.REAL_MODEL, allow_patterns=["*.json", "model.safetensors"]))
    actual = predict(folder, prompt=EXPECTED["real prompt"], lengths=cases.REAL_LENGTHS)
    assert largest_error(actual, EXPECTED["real"]) < REAL_TOLERANCE
