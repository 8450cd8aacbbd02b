"""A file that `sluice quantize` writes is the same model as its source."""

import json
from dataclasses import replace

import gguf
import numpy as np
import pytest
from tokenizers import models

from tests.embeddings import cases as embedding_cases
from tests.embeddings.client import scores, vectors
from tests.models.predictions import largest_error, predict
from tests.oracle import cases
from tests.quantize.files import keys_in, quantize, refusal, types_in, weights_in
from tests.support.checkpoints import TinyModel, write_folder, write_gguf
from tests.support.embedders import TinyBert, word_piece, write_bert_folder, write_headless_folder
from tests.support.server import Server
from tests.tokenization.models import folder_with
from tests.tokenization.styles import FAMILIES, STYLES
from tests.tokenization.texts import random_texts


@pytest.mark.parametrize("name", cases.TINY_MODELS)
def test_a_folder_gives_the_keys_and_tensors_that_the_gguf_package_writes(tmp_path, name):
    model = cases.TINY_MODELS[name]

    def encode(_, values):
        kind = gguf.GGMLQuantizationType["F32" if values.shape[1] % 32 else "Q8_0"]
        return gguf.quantize(values, kind), kind

    expected = write_gguf(tmp_path / "expected.gguf", model, dtype=encode)
    actual = quantize(write_folder(tmp_path / "m", model))
    actual_keys = keys_in(actual)
    for key, value in keys_in(expected).items():
        assert actual_keys[key] == value, key
    assert types_in(actual) == types_in(expected)
    actual_weights = weights_in(actual)
    for tensor, values in weights_in(expected).items():
        np.testing.assert_allclose(actual_weights[tensor], values, rtol=1e-6, err_msg=tensor)


def test_the_result_is_served_and_predicts_as_transformers_does(tmp_path):
    output = quantize(write_folder(tmp_path / "m", cases.TINY_MODELS["llama3"], dtype="BF16", shards=2))
    assert largest_error(predict(output), cases.expected()["tiny"]["llama3"]) < 0.2


def test_a_split_file_keeps_its_keys_and_becomes_one(tmp_path):
    model = cases.TINY_MODELS["llama3"]
    extra = {"general.license": "mit", "quantize.imatrix.file": "old"}
    whole = write_gguf(tmp_path / "whole.gguf", model, dtype="F16", metadata=extra)
    output = quantize(write_gguf(tmp_path / "m.gguf", model, dtype="F16", metadata=extra, tensors_per_file=8))
    expected = keys_in(whole)
    del expected["quantize.imatrix.file"]
    expected |= {"general.file_type": (["UINT32"], 7), "general.quantization_version": (["UINT32"], 2)}
    assert keys_in(output) == expected
    np.testing.assert_equal(weights_in(output), weights_in(quantize(whole)))
    assert "rope_freqs.weight" in types_in(output)


def test_templates_sampling_defaults_and_end_tokens_carry_over(tmp_path):
    folder = write_folder(tmp_path / "m")
    templates = [{"name": "default", "template": "plain"}, {"name": "tool_use", "template": "tools"}]
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": templates}))
    generation = {"temperature": 0.5, "top_k": 7, "repetition_penalty": 1.25, "eos_token_id": [65, 66]}
    (folder / "generation_config.json").write_text(json.dumps(generation | {"suppress_tokens": [9]}))
    keys = {key: value for key, (_, value) in keys_in(quantize(folder)).items()}
    assert keys["tokenizer.ggml.suppress_tokens"] == [9]
    assert keys.items() >= {
        ("tokenizer.chat_template", "plain"),
        ("tokenizer.chat_template.tool_use", "tools"),
        ("general.sampling.temp", 0.5),
        ("general.sampling.top_k", 7),
        ("general.sampling.penalty_repeat", 1.25),
        ("tokenizer.ggml.eot_token_id", 65),
        ("tokenizer.ggml.eom_token_id", 66),
    }


def check_tokens(model, reference):
    added = [token.content for token in reference.get_added_tokens_decoder().values()]
    with Server("-m", model, "-t", 1) as server:
        for text in random_texts(seed=2, count=40, extras=added):
            if added and text.startswith(tuple(added)):
                continue  # a text that starts with BOS gets no second one
            actual = server.call("/tokenize", content=text, add_special=True)["tokens"]
            assert actual == reference.encode(text).ids, ascii(text)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_byte_level_tokenizer_is_given_its_familys_name(tmp_path, family):
    reference = FAMILIES[family]()
    output = quantize(folder_with(tmp_path / "m", reference))
    assert gguf.GGUFReader(output).fields["tokenizer.ggml.pre"].contents() == family
    if family in ("llama-bpe", "qwen2"):
        check_tokens(output, reference)


def test_sentence_piece_merges_become_scores(tmp_path):
    reference = STYLES["llama2"]()
    # As in published vocabularies, a token can be made from any two that spell it.
    model = json.loads(reference.to_str())["model"]
    ids = model["vocab"]
    made = dict.fromkeys(left + right for left, right in model["merges"])
    splits = [(token[:cut], token[cut:]) for token in made for cut in range(1, len(token))]
    merges = [(left, right) for left, right in splits if left in ids and right in ids]
    reference.model = models.BPE(ids, merges, unk_token="<unk>", byte_fallback=True, fuse_unk=True)
    check_tokens(quantize(folder_with(tmp_path / "m", reference)), reference)


@pytest.mark.parametrize("lowercase", [True, False])
def test_word_piece_keeps_its_casing(tmp_path, lowercase):
    reference = word_piece(lowercase=lowercase)
    check_tokens(quantize(write_bert_folder(tmp_path / "m", TinyBert(), reference)), reference)


@pytest.mark.parametrize(
    ("style", "cause"),
    [
        ("literal removed", "tokenizer.ggml.pre"),
        ("spaces that end a line", "tokenizer.ggml.pre"),
        ("metaspace that splits", "splits or normalises"),
        ("fused unknowns", "byte_fallback"),
    ],
)
def test_a_tokenizer_that_gguf_cannot_hold_is_refused_but_still_runs_quantised(tmp_path, style, cause):
    folder = folder_with(tmp_path / "m", STYLES[style]())
    assert cause in refusal(folder, tmp_path / "out.gguf", "Q8_0")
    with Server("-m", folder, "--quantize", "Q4_0", "-t", 1) as server:
        assert server.get("/props").json["model_ftype"] == "Q4_0"


def test_llama_3_scaling_is_refused_for_another_architecture(tmp_path):
    folder = write_folder(tmp_path / "m", TinyModel("qwen2", rope_scaling=cases.LLAMA3_SCALING))
    assert "RoPE scaling" in refusal(folder, tmp_path / "out.gguf", "Q8_0")


def test_embedders_and_rerankers_keep_their_purpose(tmp_path):
    expected = embedding_cases.expected()
    encoder = write_bert_folder(tmp_path / "encoder", replace(embedding_cases.BERT, pooling="cls"))
    decoder = write_headless_folder(tmp_path / "decoder", embedding_cases.DECODER)
    for folder, states in [(encoder, expected["bert"]["cls"]), (decoder, expected["decoder"]["last"])]:
        with Server("-m", quantize(folder), "-t", 1) as server:
            actual = vectors(server, embedding_cases.TEXTS, embd_normalize=-1)
        assert actual == pytest.approx(np.array(states), abs=0.15)
    with Server("-m", quantize(write_bert_folder(tmp_path / "r", embedding_cases.RERANKER))) as server:
        actual = scores(server, embedding_cases.QUERY, embedding_cases.PASSAGES)
    assert actual == pytest.approx(expected["bert scores"], abs=0.01)
