"""Asks the server for a model's predictions, and measures how far they are from expected ones."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pytest

from tests.oracle import cases
from tests.support.server import Server

# Log-probabilities of the likeliest next tokens: by prompt length, then by token. Keys are as in JSON.
Predictions = Mapping[str, Mapping[str, float]]

_CPU_FLAGS = set(Path("/proc/cpuinfo").read_text().split())
_NEEDED_FLAGS = {
    "reference": set(),
    "avx2": {"avx2", "fma"},
    "avx512": {"avx512bw", "avx512dq", "avx512vl", "avx512_vnni"},
    "dotprod": {"asimddp"},
    "i8mm": {"i8mm"},
}

each_kernel_set = pytest.mark.parametrize(
    "kernels",
    [
        pytest.param(
            name, marks=pytest.mark.skipif(bool(flags - _CPU_FLAGS), reason=f"no {name} in this CPU")
        )
        for name, flags in _NEEDED_FLAGS.items()
    ],
)


def predict(
    model: Path,
    *flags: str,
    prompt: Sequence[int] = cases.PROMPT,
    lengths: Sequence[int] = cases.PROMPT_LENGTHS,
    kept: int = 100,
) -> Predictions:
    """Each prompt extends the one before, so that passes of one row and of many both occur."""
    predictions = {}
    with Server("-m", model, "-c", 1024, "-t", 2, *flags) as server:
        for length in lengths:
            reply = server.call(
                "/completion", prompt=prompt[:length], n_predict=1, n_probs=kept, ignore_eos=True
            )
            likeliest = reply["completion_probabilities"][0]["top_logprobs"]
            predictions[str(length)] = {str(entry["id"]): entry["logprob"] for entry in likeliest}
    return predictions


def largest_error(actual: Predictions, expected: Predictions) -> float:
    """In nats. An expected token that is not even among the likeliest is infinitely wrong."""
    errors = [
        abs(actual[length].get(token, float("-inf")) - logprob)
        for length, logprobs in expected.items()
        for token, logprob in logprobs.items()
    ]
    return float(np.max(errors))  # unlike max(), it does not pass over NaN
