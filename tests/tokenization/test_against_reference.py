"""/tokenize and /detokenize agree with the `tokenizers` package."""

import json

import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from tests.support.server import Server
from tests.tokenization.models import folder_with, gguf_with
from tests.tokenization.styles import FAMILIES, STYLES
from tests.tokenization.texts import long_runs, random_texts


def check_agreement(model, reference, count=120):
    added = [token.content for token in reference.get_added_tokens_decoder().values()]
    with Server("-m", model, "-t", 1) as server:
        for text in ["", *random_texts(seed=1, count=count, extras=added), *long_runs()]:
            expected = reference.encode(text, add_special_tokens=False).ids
            assert server.call("/tokenize", content=text)["tokens"] == expected, ascii(text)
            decoded = server.call("/detokenize", tokens=expected)["content"]
            assert decoded == reference.decode(expected, skip_special_tokens=False), ascii(text)

        text = "the other " + "".join(added)
        assert (
            server.call("/tokenize", content=text, add_special=True)["tokens"] == reference.encode(text).ids
        )


@pytest.mark.parametrize("style", STYLES)
def test_a_folder_gives_the_reference_ids_and_text(tmp_path, style):
    reference = STYLES[style]()
    check_agreement(folder_with(tmp_path, reference), reference)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_gguf_file_gives_the_ids_and_text_of_its_familys_own_tokenizer(tmp_path, family):
    reference = FAMILIES[family]()
    check_agreement(gguf_with(tmp_path / "model.gguf", reference, pre=family), reference)


def test_smollm2_gives_the_reference_ids_and_text(tmp_path):
    reference = Tokenizer.from_file(hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json"))
    check_agreement(folder_with(tmp_path, reference), reference, count=500)


def test_merges_may_be_strings_in_a_file_with_a_byte_order_mark_and_crlf(tmp_path):
    reference = STYLES["qwen2"]()
    document = json.loads(reference.to_str())
    document["model"]["merges"] = [" ".join(pair) for pair in document["model"]["merges"]]
    folder = folder_with(tmp_path, reference)
    (folder / "tokenizer.json").write_text(
        json.dumps(document, indent=1), encoding="utf-8-sig", newline="\r\n"
    )
    check_agreement(folder, reference)
