"""Tiny models that carry a given tokenizer, so that the server can be asked what it makes of it."""

import json
from pathlib import Path
from typing import Any

from gguf import TokenType
from tokenizers import Tokenizer

from tests.support.checkpoints import TinyModel, write_folder, write_gguf


def _model_for(tokenizer: Tokenizer) -> TinyModel:
    return TinyModel(layers=1, vocabulary=tokenizer.get_vocab_size(), context=64)


def folder_with(folder: Path, tokenizer: Tokenizer, /, **files: dict[str, Any]) -> Path:
    """Each of `files` gives members to add to, or replace in, the JSON file of that name."""
    write_folder(folder, _model_for(tokenizer))
    tokenizer.save(str(folder / "tokenizer.json"))
    for name, members in files.items():
        path = folder / f"{name}.json"
        document = json.loads(path.read_bytes()) if path.exists() else {}
        path.write_text(json.dumps(document | members))
    return folder


def gguf_with(path: Path, tokenizer: Tokenizer, **keys: Any) -> Path:
    """Stores a byte-level tokenizer as converters do. `keys` are added under tokenizer.ggml."""
    ids = range(tokenizer.get_vocab_size())
    types = {
        token: TokenType.CONTROL if added.special else TokenType.USER_DEFINED
        for token, added in tokenizer.get_added_tokens_decoder().items()
    }
    stored = {
        "tokens": [tokenizer.id_to_token(token) for token in ids],
        "token_type": [int(types.get(token, TokenType.NORMAL)) for token in ids],
        "merges": [" ".join(pair) for pair in json.loads(tokenizer.to_str())["model"]["merges"]],
        "bos_token_id": tokenizer.token_to_id("<|begin|>"),
        "eos_token_id": tokenizer.token_to_id("<|im_end|>"),
        "add_bos_token": bool(tokenizer.encode("").ids),
    }
    metadata = {f"tokenizer.ggml.{key}": value for key, value in (stored | keys).items()}
    return write_gguf(path, _model_for(tokenizer), metadata=metadata)
