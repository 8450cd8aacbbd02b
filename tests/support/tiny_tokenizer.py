"""A small byte-level BPE tokenizer and a ChatML template, for the tiny checkpoints.

Token ids 0 to 255 are the bytes themselves. Merged tokens follow, then the markers.
"""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import gguf

MERGES = [
    (b" ", b"t"),
    (b"h", b"e"),
    (b" t", b"he"),
    (b"i", b"n"),
    (b"e", b"r"),
    (b" ", b"a"),
    (b"o", b"n"),
    (b"l", b"l"),
    (b"u", b"s"),
    (b"us", b"er"),
]
START, END, PADDING = "<|im_start|>", "<|im_end|>", "<|endoftext|>"
CONTROL_TOKENS = [PADDING, START, END]
VISIBLE_MARKERS = ["<think>", "</think>"]
MARKERS = CONTROL_TOKENS + VISIBLE_MARKERS

# What each token spells, by id.
PIECES = (
    [bytes([byte]) for byte in range(256)]
    + [left + right for left, right in MERGES]
    + [marker.encode() for marker in MARKERS]
)

CHAT_TEMPLATE = r"""
{%- if tools %}
    {{- '<|im_start|>tools\n' + tools | tojson + '<|im_end|>\n' }}
{%- endif %}
{%- for message in messages %}
    {{- '<|im_start|>' + message.role + '\n' + (message.content or '') }}
    {%- for call in message.tool_calls or [] %}
        {{- call.function | tojson }}
    {%- endfor %}
    {{- '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}
    {{- '<|im_start|>assistant\n' }}
{%- endif %}
""".strip()

_HIDDEN_BYTES = [*range(33), *range(127, 161), 173]


def token_id(piece: str) -> int:
    return PIECES.index(piece.encode())


def _spell(piece: bytes) -> str:
    """Byte-level BPE writes each unprintable byte as a character from U+0100 on."""
    return "".join(chr(256 + _HIDDEN_BYTES.index(byte) if byte in _HIDDEN_BYTES else byte) for byte in piece)


def _merges() -> list[str]:
    return [f"{_spell(left)} {_spell(right)}" for left, right in MERGES]


def add_to_gguf(writer: gguf.GGUFWriter, size: int, extra_pieces: Sequence[bytes] = ()) -> None:
    """No merge leads to an extra piece, so only the model can produce one. A "<|...>" is a control token."""
    tokens = [_spell(piece) for piece in [*PIECES, *extra_pieces]]
    special = {token: gguf.TokenType.CONTROL for token in tokens if re.fullmatch(r"<\|[^<>]*>", token)}
    special |= dict.fromkeys(VISIBLE_MARKERS, gguf.TokenType.USER_DEFINED)
    types = [special.get(token, gguf.TokenType.NORMAL) for token in tokens]
    unused = range(len(tokens), size)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens + [f"[PAD{token}]" for token in unused])
    writer.add_token_types(types + [gguf.TokenType.UNUSED] * len(unused))
    writer.add_token_merges(_merges())
    writer.add_bos_token_id(token_id(PADDING))
    writer.add_eos_token_id(token_id(END))
    writer.add_add_bos_token(False)


def write_to_folder(folder: Path, chat_template: str | None) -> None:
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": True}
    plain = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    tokenizer = {
        "version": "1.0",
        "added_tokens": [
            {"id": token_id(marker), "content": marker, "special": marker in CONTROL_TOKENS, **plain}
            for marker in MARKERS
        ],
        "normalizer": None,
        "pre_tokenizer": byte_level,
        "post_processor": byte_level,
        "decoder": byte_level,
        "model": {
            "type": "BPE",
            "vocab": {_spell(piece): token for token, piece in enumerate(PIECES[: -len(MARKERS)])},
            "merges": _merges(),
        },
    }
    config = {"bos_token": PADDING, "eos_token": END, "chat_template": chat_template}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
