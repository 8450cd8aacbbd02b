"""Small reference tokenizers, trained with the `tokenizers` package and set up like published ones.

Their merges are learnt from unsplit text and so cross words: a cut in the wrong place changes the ids.
"""

import json
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, processors, trainers
from tokenizers import pre_tokenizers as pre

from tests.tokenization.texts import random_texts

CONTRACTION = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
LLAMA3 = CONTRACTION + r"|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + SPACES
QWEN2 = LLAMA3.replace(r"\p{N}{1,3}", r"\p{N}")
QWEN35 = CONTRACTION + r"|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|" + SPACES
JAIS2 = LLAMA3.removesuffix(r"\s+(?!\S)|\s+") + (
    r"\s{512}(?!\S)|\s{256}(?!\S)|\s{128}(?!\S)|\s{64}(?!\S)|\s{32}(?!\S)|\s{16}(?!\S)|\s{8}(?!\S)|"
    r"\s{4}(?!\S)|\s{1,2}(?!\S)|\s{1}"
)
GPT4O = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+" + CONTRACTION + "?|"
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*" + CONTRACTION + "?|"
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|" + SPACES
)
TEKKEN = GPT4O.replace(CONTRACTION + "?", "").replace(r"\p{N}{1,3}", r"\p{N}")
KIMI = r"[\p{Han}]+|" + GPT4O.replace(r"\p{M}]", r"\p{M}&&[^\p{Han}]]").replace(r"[\r\n/]", r"[\r\n]")
DEEPSEEK3 = (
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+|"""
    r" ?[\p{P}\p{S}]+[\r\n]*|" + SPACES
)
DIGIT_GROUPS = [
    r"\p{Nd}{1,510}(?=(?>\p{Nd}{510})*(?:\P{Nd}|$))|\G\p{Nd}{510}",
    r"\A\p{Nd}{1,2}(?=\p{Nd}{3}+\z)",
    r"\A\p{Nd}{3}|\G\p{Nd}{3}",
]
TO_BYTES = pre.ByteLevel(add_prefix_space=False, use_regex=False)
GPT2 = pre.ByteLevel(add_prefix_space=False)


@cache
def _trained(byte_level: bool) -> tuple[dict[str, int], list[tuple[str, str]]]:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = TO_BYTES if byte_level else pre.Metaspace(split=False)
    options: dict[str, Any] = (
        {"initial_alphabet": pre.ByteLevel.alphabet()} if byte_level else {"limit_alphabet": 150}
    )
    trainer = trainers.BpeTrainer(vocab_size=4000, show_progress=False, **options)
    tokenizer.train_from_iterator(random_texts(seed=0, count=3000), trainer)
    model = json.loads(tokenizer.to_str())["model"]
    return model["vocab"], [(left, right) for left, right in model["merges"]]


def split(pattern: str, behavior: str = "isolated", invert: bool = False) -> pre.Split:
    return pre.Split(Regex(pattern), behavior, invert)


def add_bos(tokenizer: Tokenizer, spelling: str) -> None:
    tokenizer.post_processor = processors.TemplateProcessing(
        single=f"{spelling} $A", special_tokens=[(spelling, tokenizer.token_to_id(spelling))]
    )


def byte_level(*steps: pre.PreTokenizer, compose: bool = False, ignore_merges: bool = False) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE(*_trained(byte_level=True), ignore_merges=ignore_merges))
    if compose:
        tokenizer.normalizer = normalizers.NFC()
    spelled = any(isinstance(step, pre.ByteLevel) for step in steps)
    tokenizer.pre_tokenizer = pre.Sequence([*steps] if spelled else [*steps, TO_BYTES])
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["<|begin|>", "<|im_end|>"])
    tokenizer.add_tokens([AddedToken("</think>", normalized=False)])
    return tokenizer


def sentence_piece(byte_fallback: bool = True, fuse_unk: bool = True, word_merges: bool = False) -> Tokenizer:
    """With `word_merges` no token has a space after other text, as in Llama 2's vocabulary."""
    vocabulary, merges = _trained(byte_level=False)
    kept = [piece for piece in vocabulary if not (word_merges and "▁" in piece.lstrip("▁"))]
    pieces = dict.fromkeys(["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))])
    # A learnt "<0x41>" would be the byte token's twin, which SentencePiece's trainer never makes.
    ids = {piece: index for index, piece in enumerate(pieces | dict.fromkeys(kept))}
    merges = [pair for pair in merges if "".join(pair) in ids and "".join(pair) not in pieces]
    model = models.BPE(ids, merges, unk_token="<unk>", byte_fallback=byte_fallback, fuse_unk=fuse_unk)
    tokenizer = Tokenizer(model)
    fallback = [decoders.ByteFallback()] if byte_fallback else []
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), *fallback, decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    )
    tokenizer.add_special_tokens(["<unk>", "<s>", "</s>"])
    add_bos(tokenizer, "<s>")
    return tokenizer


def llama3() -> Tokenizer:
    tokenizer = byte_level(split(LLAMA3), ignore_merges=True)
    add_bos(tokenizer, "<|begin|>")
    return tokenizer


def llama2(added: Sequence[AddedToken] = ()) -> Tokenizer:
    tokenizer = sentence_piece(word_merges=True)
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    tokenizer.add_tokens(list(added))
    return tokenizer


def metaspace(scheme: str, split_words: bool = False, **options: bool) -> Tokenizer:
    tokenizer = sentence_piece(**options)
    tokenizer.pre_tokenizer = pre.Metaspace(prepend_scheme=scheme, split=split_words)
    return tokenizer


def flagged_tokens() -> Tokenizer:
    tokenizer = byte_level(pre.ByteLevel(add_prefix_space=True), compose=True)
    tokenizer.add_tokens(
        [
            AddedToken("<left>", lstrip=True, normalized=False),
            AddedToken("<right>", rstrip=True, normalized=False),
            AddedToken("<left>er", normalized=False),
            AddedToken("xyz", single_word=True, normalized=False),
            AddedToken(" " * 17, normalized=True),
        ]
    )
    return tokenizer


# By the name that a GGUF file gives in tokenizer.ggml.pre.
FAMILIES: dict[str, Callable[[], Tokenizer]] = {
    "llama-bpe": llama3,
    "qwen2": lambda: byte_level(split(QWEN2), compose=True),
    "qwen35": lambda: byte_level(split(QWEN35), compose=True),
    "smollm": lambda: byte_level(pre.Digits(individual_digits=True), GPT2),
    "gpt-4o": lambda: byte_level(split(GPT4O, "removed", invert=True)),
    "tekken": lambda: byte_level(split(TEKKEN), ignore_merges=True),
    "kimi-k2": lambda: byte_level(split(KIMI), ignore_merges=True),
    "jais-2": lambda: byte_level(split(JAIS2)),
    "tiny_aya": lambda: byte_level(split(r"\d{1,3}(?=(?:\d{3})*\b)"), split(GPT4O)),
    "laguna": lambda: byte_level(split(r"(?:\r?\n)+(?!\r?\n)", "merged_with_next"), split(QWEN2)),
    "bloom": lambda: byte_level(split(" ?[^(\\s|[.,!?…。，、।۔،])]+")),
    "falcon": lambda: byte_level(pre.Punctuation("contiguous"), GPT2, pre.Digits(), split("[0-9][0-9][0-9]")),
    "deepseek-v3": lambda: byte_level(split(r"\p{N}{1,3}"), split("[一-龥぀-ゟ゠-ヿ]+"), split(DEEPSEEK3)),
}

STYLES: dict[str, Callable[[], Tokenizer]] = {
    **FAMILIES,
    "llama2": llama2,
    "llama2 with a normalized token": lambda: llama2([AddedToken("[INST]", normalized=True)]),
    "mistral": lambda: metaspace("first"),
    "metaspace that splits": lambda: metaspace("always", split_words=True),
    "fused unknowns": lambda: metaspace("never", byte_fallback=False),
    "separate unknowns": lambda: metaspace("always", byte_fallback=False, fuse_unk=False),
    "flagged tokens": flagged_tokens,
    "digits from the right": lambda: byte_level(pre.Digits(), *map(split, DIGIT_GROUPS)),
    "cuts before triples": lambda: byte_level(split(r"(?=(\d{3})+(?!\d))")),
    "spaces that end a line": lambda: byte_level(split(r"\s+$")),
    "empty matches": lambda: byte_level(split(r"\d*")),
    "merged with previous": lambda: byte_level(pre.Punctuation("merged_with_previous")),
    "inverted": lambda: byte_level(split(r"\s|\p{N}", "merged_with_next", invert=True)),
    "literal removed": lambda: byte_level(pre.Split(".", "removed")),
}
