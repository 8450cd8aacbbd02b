"""What the files around a tokenizer say about it, and what is refused."""

import json

import pytest

from tests.support.server import Server, run_sluice
from tests.tokenization import styles
from tests.tokenization.models import folder_with, gguf_with


def check_refused(model, *causes):
    result = run_sluice("-m", model, "--port", 0)
    assert result.returncode == 1
    for cause in causes:
        assert cause in result.stderr.splitlines()[-1]


def test_the_config_names_tokens_adds_some_and_decides_on_bos_and_eos(tmp_path):
    reference = styles.llama3()
    end, think = reference.token_to_id("<|im_end|>"), reference.token_to_id("</think>")
    config = {
        "bos_token": {"content": "<|begin|>"},
        "add_bos_token": False,
        "add_eos_token": True,
        "added_tokens_decoder": {str(think): {"content": "</think>"}},
    }
    folder = folder_with(tmp_path, reference, tokenizer_config=config)
    document = json.loads(reference.to_str())
    document["added_tokens"].pop()  # so that only the config has "</think>"
    (folder / "tokenizer.json").write_text(json.dumps(document))

    with Server("-m", folder, "-t", 1) as server:
        assert server.call("/tokenize", content="</think>", add_special=True)["tokens"] == [think, end]
        properties = server.get("/props").json
    assert (properties["bos_token"], properties["eos_token"]) == ("<|begin|>", "<|im_end|>")


@pytest.mark.parametrize("file", ["config", "generation_config"])
def test_any_listed_eos_id_ends_generation(tmp_path, file):
    reference = styles.llama3()
    every_token = {"eos_token_id": list(range(reference.get_vocab_size()))}
    with Server("-m", folder_with(tmp_path, reference, **{file: every_token}), "-t", 1) as server:
        assert server.call("/completion", prompt="the", n_predict=2, temperature=0)["stop_type"] == "eos"


def bpe(**members):
    return {"model": {"type": "BPE", "vocab": {"a": 0}, "merges": []} | members}


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"model": {"type": "WordPiece", "continuing_subword_prefix": "@@"}}, 'prefix "@@" is not'),
        ({"model": {"type": "Unigram", "vocab": [["a", -1.5]]}}, '"Unigram" is not supported'),
        ({"normalizer": {"type": "Lowercase"}}, 'normalizer "Lowercase"'),
        (
            {"pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "UnicodeScripts"}]}},
            "UnicodeScripts",
        ),
        ({"pre_tokenizer": {"type": "Split", "pattern": {"Regex": "(a"}}}, '"(a" is invalid'),
        ({"pre_tokenizer": {"type": "Split"}}, "'pattern' not found"),
        ({"post_processor": {"type": "XlnetProcessing"}}, 'post-processor "XlnetProcessing"'),
        ({"decoder": {"type": "CTC"}}, 'decoder "CTC"'),
        ({"decoder": json.loads("[" * 100 + "]" * 100)}, "nested more than 64 deep"),
        (bpe(dropout=0.1), "dropout is not supported"),
        (bpe(end_of_word_suffix="</w>"), "end_of_word_suffix is not supported"),
        (bpe(vocab={"a": 4_000_000_000}), "not 4000000000"),
        (bpe(vocab={"a": "one"}), 'not "one"'),
        (bpe(merges=[["a"]]), "not a pair"),
        (bpe(merges=["a"]), "not a pair"),
        (bpe(merges=[7]), "not a pair"),
        (bpe(merges=["a b"]), "the vocabulary lacks"),
    ],
)
def test_a_tokenizer_json_that_cannot_be_run_is_refused_by_name(tmp_path, members, cause):
    check_refused(folder_with(tmp_path, styles.llama3(), tokenizer=members), "tokenizer.json", cause)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"pre": "llama-9"}, '"llama-9" (tokenizer.ggml.pre) is not supported'),
        ({"model": "t5"}, "Unigram"),
        ({"token_type": [1, 1]}, "token_type has 2 values"),
        ({"eos_token_id": 99_999}, "eos_token is 99999"),
    ],
)
def test_a_gguf_tokenizer_that_cannot_be_run_is_refused_by_name(tmp_path, keys, cause):
    check_refused(gguf_with(tmp_path / "model.gguf", styles.llama3(), **keys), cause)
