"""Vectors and scores are those that transformers gives."""

from dataclasses import replace

import numpy as np
import pytest

from tests.embeddings import cases
from tests.embeddings.client import scores, vectors
from tests.models.predictions import each_kernel_set
from tests.support.checkpoints import write_gguf
from tests.support.embedders import (
    write_bert_folder,
    write_bert_gguf,
    write_decoder_reranker,
    write_headless_folder,
    write_sentence_modules,
)
from tests.support.server import Server

EXPECTED = cases.expected()

# States are about 1 in size. The weights are exact, so what remains is the F16 keys and values.
TOLERANCE = 0.003


def check_states(expected, *arguments):
    with Server("-t", 1, "-m", *arguments) as server:
        assert vectors(server, cases.TEXTS, embd_normalize=-1) == pytest.approx(
            np.array(expected), abs=TOLERANCE
        )


@each_kernel_set
@pytest.mark.parametrize("write", [write_bert_folder, write_bert_gguf])
@pytest.mark.parametrize("pooling", ["mean", "cls"])
def test_an_encoder_pools_as_its_files_say(tmp_path, write, pooling, kernels):
    model = write(tmp_path / "model", replace(cases.BERT, pooling=pooling))
    check_states(EXPECTED["bert"][pooling], model, "--kernels", kernels)


def test_an_encoder_that_names_no_pooling_takes_the_mean_and_the_flag_overrides_any(tmp_path):
    check_states(
        EXPECTED["bert"]["mean"], write_bert_folder(tmp_path / "a", replace(cases.BERT, pooling=None))
    )
    check_states(EXPECTED["bert"]["last"], write_bert_folder(tmp_path / "b", cases.BERT), "--pooling", "last")


def test_no_pooling_gives_each_tokens_state_unscaled(tmp_path):
    with Server("-m", write_bert_folder(tmp_path, cases.BERT), "--pooling", "none", "-t", 1) as server:
        states = [np.array(item["embedding"]) for item in server.call("/embeddings", input=cases.TEXTS)]
        assert server.post("/v1/embeddings", {"input": "a"}).status == 400
    assert len(states[0]) == 3
    for pooling, pool in {"cls": lambda rows: rows[0], "mean": lambda rows: rows.mean(0)}.items():
        actual = np.array([pool(rows) for rows in states])
        assert actual == pytest.approx(np.array(EXPECTED["bert"][pooling]), abs=TOLERANCE)


@pytest.mark.parametrize("pooling", ["mean", "cls", "last"])
def test_a_decoder_embeds_when_asked_to(tmp_path, pooling):
    flags = ["--embeddings"] if pooling == "last" else ["--embeddings", "--pooling", pooling]
    check_states(EXPECTED["decoder"][pooling], write_gguf(tmp_path / "model", cases.DECODER), *flags)


def test_a_decoder_without_an_output_head_needs_no_flag(tmp_path):
    folder = write_headless_folder(tmp_path, cases.DECODER)
    check_states(EXPECTED["decoder"]["last"], folder)
    write_sentence_modules(folder, "mean", 8)
    check_states(EXPECTED["decoder"]["mean"], folder)


@pytest.mark.parametrize(
    ("write", "model", "name"),
    [
        (write_bert_folder, cases.RERANKER, "bert scores"),
        (write_bert_gguf, cases.RERANKER, "bert scores"),
        (write_decoder_reranker, cases.DECODER, "decoder scores"),
    ],
)
def test_a_reranker_gives_the_reference_scores(tmp_path, write, model, name):
    with Server("-m", write(tmp_path / "model", model), "-t", 1) as server:
        assert scores(server, cases.QUERY, cases.PASSAGES) == pytest.approx(EXPECTED[name], abs=0.001)


@pytest.mark.parametrize(("quantize", "least"), [("none", 0.99999), ("q8_0", 0.999)])
def test_a_real_embedder_from_the_hub_matches_in_any_script(quantize, least):
    expected = np.array(EXPECTED["real"])
    with Server("-hf", cases.REAL_EMBEDDER, "--quantize", quantize, "-t", 1) as server:
        actual = vectors(server, cases.REAL_TEXTS)
        cut = server.call("/v1/embeddings", input=cases.REAL_TEXTS[-1], truncate=True)
    assert min((actual * expected).sum(1) / np.linalg.norm(expected, axis=1)) > least
    assert cut["usage"]["prompt_tokens"] == 256  # its max_seq_length, so that file was fetched too


def test_a_real_reranker_from_the_hub_gives_the_reference_scores():
    with Server("-hf", cases.REAL_RERANKER, "-t", 1) as server:
        actual = scores(server, cases.QUERY, cases.PASSAGES)
    assert actual == pytest.approx(EXPECTED["real scores"], abs=0.005)
    assert np.argmax(actual) == 2
