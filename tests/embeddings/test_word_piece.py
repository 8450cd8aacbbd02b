"""WordPiece and BERT's normaliser agree with the `tokenizers` package."""

import json
import unicodedata

import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from tests.embeddings import cases
from tests.support.embedders import MARKERS, TinyBert, word_piece, write_bert_folder
from tests.support.server import Server
from tests.tokenization.texts import long_runs, random_texts

TEXTS = ["", "a" * 100, "a" * 101, "é" * 100, *random_texts(seed=2, count=150, extras=MARKERS), *long_runs()]


def serve(folder, tokenizer):
    model = TinyBert(layers=1, width=2, vocabulary=tokenizer.get_vocab_size())
    return Server("-m", write_bert_folder(folder, model, tokenizer), "-t", 1)


def spelling_out(characters, **normalizer):
    """A tokenizer whose tokens show each character of the normalised text, and where its words start."""
    letters = sorted(set(characters))
    return word_piece([*MARKERS, *letters, *(f"##{letter}" for letter in letters)], **normalizer)


def check_agreement(server, reference, texts):
    for text in texts:
        expected = reference.encode(text, add_special_tokens=False).ids
        assert server.call("/tokenize", content=text)["tokens"] == expected, ascii(text[:200])


def test_a_real_vocabulary_gives_the_reference_ids(tmp_path):
    reference = Tokenizer.from_file(hf_hub_download(cases.REAL_EMBEDDER, "tokenizer.json"))
    reference.no_padding()
    reference.no_truncation()
    with serve(tmp_path, reference) as server:
        check_agreement(server, reference, TEXTS + cases.REAL_TEXTS)
        tokens = server.call("/tokenize", content="Unsluiceable gates", add_special=True)["tokens"]
        assert server.call("/detokenize", tokens=tokens)["content"] == "[CLS] unsluiceable gates [SEP]"


@pytest.mark.parametrize(
    "options",
    [
        {"lowercase": False},
        {"lowercase": False, "strip_accents": True},
        {"strip_accents": False},
        {"clean_text": False, "handle_chinese_chars": False},
    ],
)
def test_each_option_of_the_normaliser_gives_the_reference_ids(tmp_path, options):
    reference = spelling_out(word_piece(**options).normalizer.normalize_str("".join(TEXTS)), **options)
    with serve(tmp_path, reference) as server:
        check_agreement(server, reference, TEXTS)


def test_every_character_of_every_script_gives_the_reference_ids(tmp_path):
    # Ideographs are all alike within a block, and so are private characters.
    sparse = [*range(0x20000, 0x32000, 16), 0xF0000]
    characters = map(chr, [*range(0x20000), *sparse, *range(0xE0000, 0xE0200)])
    words = [f"a{letter}b" for letter in characters if unicodedata.category(letter) not in ("Cn", "Cs")]
    reference = spelling_out(word_piece().normalizer.normalize_str("".join(words)))
    with serve(tmp_path, reference) as server:
        check_agreement(
            server, reference, (" ".join(words[i : i + 1024]) for i in range(0, len(words), 1024))
        )


def test_sentence_transformers_can_lower_the_case_for_a_cased_tokenizer(tmp_path):
    reference = word_piece(lowercase=False)
    write_bert_folder(tmp_path, cases.BERT, reference)
    (tmp_path / "sentence_bert_config.json").write_text(json.dumps({"do_lower_case": True}))
    with Server("-m", tmp_path, "-t", 1) as server:
        assert (
            server.call("/tokenize", content="The Gate", add_special=True)["tokens"]
            == reference.encode("the gate").ids
        )
