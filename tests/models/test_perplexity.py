"""`sluice perplexity` gives the figures that transformers' logits give."""

import re
from dataclasses import replace

import pytest

from tests.oracle import cases
from tests.support.checkpoints import write_gguf
from tests.support.server import run_sluice


@pytest.fixture
def perplexity(tmp_path):
    def run(*flags, text=cases.PERPLEXITY_TEXT, metadata=None, context=cases.PERPLEXITY_CONTEXT):
        model = write_gguf(tmp_path / "model.gguf", cases.PERPLEXITY_MODEL, metadata=metadata)
        (tmp_path / "text").write_bytes(text.encode())
        return run_sluice("perplexity", "-m", model, "-f", tmp_path / "text", "-c", context, *flags)

    return run


def figures(result):
    assert result.returncode == 0, result.stderr
    lines = (line.split(":") for line in result.stdout.splitlines())
    return {name: [float(number) for number in re.findall(r"-?[\d.]+", rest)] for name, rest in lines}


@pytest.mark.parametrize(("case", "bos"), [("perplexity", False), ("perplexity with BOS", True)])
def test_the_figures_match_transformers(perplexity, tmp_path, case, bos):
    metadata = {"tokenizer.ggml.add_bos_token": bos}
    base = write_gguf(tmp_path / "base.gguf", cases.PERPLEXITY_BASE, metadata=metadata)
    actual = figures(perplexity("--kl-base", base, metadata=metadata))

    expected = cases.expected()[case]
    # A near tie may go either way, and one token is 0.22%.
    assert actual.pop("same top token") == pytest.approx(expected.pop("same top token"), abs=0.3)
    assert actual == {name: pytest.approx(values, rel=3e-4) for name, values in expected.items()}


def test_a_model_does_not_diverge_from_itself(perplexity, tmp_path):
    actual = figures(perplexity("--kl-base", tmp_path / "model.gguf"))
    assert actual["KL divergence"] == [0, 0]
    assert actual["same top token"] == [100, 0]


def test_the_base_is_not_quantised(perplexity, tmp_path):
    actual = figures(perplexity("--quantize", "q8_0", "--kl-base", tmp_path / "model.gguf"))
    assert 0 < actual["KL divergence"][0] < 0.01


def test_only_the_chunks_asked_for_are_scored(perplexity):
    assert figures(perplexity("--chunks", 2, context=64))["tokens scored"] == [2 * 31]


def test_a_text_saved_on_windows_scores_the_same(perplexity):
    saved = "\ufeff" + cases.PERPLEXITY_TEXT.replace("\n", "\r\n") + "\r\n"
    assert figures(perplexity(text=saved)) == figures(perplexity())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"text": ""}, "0 tokens, fewer than one chunk"),
        ({"context": 4}, "-c must be from 5"),
        ({"context": 4096}, "context of 2048"),
    ],
)
def test_a_chunk_that_cannot_be_scored_is_refused(perplexity, options, cause):
    result = perplexity(**options)
    assert result.returncode == 1
    assert cause in result.stderr


def test_a_base_with_another_vocabulary_is_refused(perplexity, tmp_path):
    base = write_gguf(tmp_path / "base.gguf", replace(cases.PERPLEXITY_BASE, vocabulary=300))
    result = perplexity("--kl-base", base)
    assert result.returncode == 1
    assert "another vocabulary" in result.stderr
