"""Writes tiny checkpoints that embed or rerank, as a Hugging Face folder or a GGUF file.

write_bert_folder(tmp_path, TinyBert(pooling="cls"))
write_bert_gguf(tmp_path / "reranker.gguf", TinyBert(labels=1, pooling=None))
"""

import json
import math
import string
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from tests.support.checkpoints import (
    TinyModel,
    Weights,
    random_weights,
    write_folder,
    write_gguf,
    write_safetensors,
)

MARKERS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
LETTERS = string.ascii_lowercase + string.digits
PIECES = [*MARKERS, *LETTERS, *string.punctuation, *(f"##{letter}" for letter in LETTERS), "the", "##ing"]

RERANK_PROMPT = "<|im_start|>Q: {query}\nD: {document}<|im_end|>"
YES_AND_NO = [ord("y"), ord("n")]


@dataclass(frozen=True)
class TinyBert:
    layers: int = 2
    width: int = 40
    mlp_width: int = 75
    heads: int = 2
    context: int = 160
    vocabulary: int = len(PIECES)
    labels: int = 0  # of a classifier
    pooling: str | None = "mean"  # as sentence-transformers names it
    max_seq_length: int = 24


def word_piece(pieces: list[str] = PIECES, **normalizer: bool) -> Tokenizer:
    tokenizer = Tokenizer(models.WordPiece({piece: token for token, piece in enumerate(pieces)}))
    tokenizer.normalizer = normalizers.BertNormalizer(**normalizer)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.decoder = decoders.WordPiece(cleanup=False)
    tokenizer.add_special_tokens(MARKERS)
    return tokenizer


def bert_weights(model: TinyBert) -> Weights:
    """Small integers times a power of two, so that they are exact in every float type."""
    width, square = model.width, (model.width, model.width)
    tables = {"word": model.vocabulary, "position": model.context, "token_type": 2}
    shapes: dict[str, tuple[int, ...]] = {"embeddings.LayerNorm": (width,), "pooler.dense": square}
    for layer in range(model.layers):
        parts = dict.fromkeys(["self.query", "self.key", "self.value", "output.dense"], square)
        shapes |= {f"encoder.layer.{layer}.attention.{name}": shape for name, shape in parts.items()} | {
            f"encoder.layer.{layer}.attention.output.LayerNorm": (width,),
            f"encoder.layer.{layer}.intermediate.dense": (model.mlp_width, width),
            f"encoder.layer.{layer}.output.dense": (width, model.mlp_width),
            f"encoder.layer.{layer}.output.LayerNorm": (width,),
        }
    if model.labels:
        shapes["classifier"] = (model.labels, width)

    random = np.random.RandomState(0)
    weights = {}
    for name, shape in shapes.items():
        if len(shape) == 1:
            weights[f"{name}.weight"] = random.randint(64, 193, shape) / 128
        else:
            scale = 2.0 ** round(math.log2(73 * math.sqrt(shape[1])))
            weights[f"{name}.weight"] = random.randint(-127, 128, shape) / scale
        weights[f"{name}.bias"] = random.randint(-127, 128, shape[0]) / 512
    for name, rows in tables.items():
        weights[f"embeddings.{name}_embeddings.weight"] = random.randint(-127, 128, (rows, width)) / 128
    return {name: values.astype(np.float32) for name, values in weights.items()}


def write_sentence_modules(folder: Path, pooling: str, max_seq_length: int) -> None:
    paths = {"Transformer": "", "Pooling": "1_Pooling", "Normalize": "2_Normalize"}
    modules = [{"path": path, "type": f"sentence_transformers.models.{name}"} for name, path in paths.items()]
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "sentence_bert_config.json").write_text(json.dumps({"max_seq_length": max_seq_length}))
    switch = {"mean": "mean_tokens", "cls": "cls_token"}.get(pooling, pooling)
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text(
        json.dumps({"pooling_mode_mean_tokens": False, f"pooling_mode_{switch}": True})
    )


def write_bert_folder(folder: Path, model: TinyBert, tokenizer: Tokenizer | None = None) -> Path:
    folder.mkdir(exist_ok=True)
    config = {
        "model_type": "bert",
        "num_hidden_layers": model.layers,
        "hidden_size": model.width,
        "intermediate_size": model.mlp_width,
        "num_attention_heads": model.heads,
        "max_position_embeddings": model.context,
        "vocab_size": model.vocabulary,
        "num_labels": model.labels or 2,
    }
    (folder / "config.json").write_text(json.dumps(config))
    (tokenizer or word_piece()).save(str(folder / "tokenizer.json"))
    weights = {
        f"bert.{name}" if model.labels and not name.startswith("classifier") else name: values
        for name, values in bert_weights(model).items()
    }
    write_safetensors(folder / "model.safetensors", weights, "F32")
    if model.pooling:
        write_sentence_modules(folder, model.pooling, model.max_seq_length)
    return folder


def write_bert_gguf(path: Path, model: TinyBert, without: Collection[str] = ()) -> Path:
    """`without` names tensors to leave out, such as "cls", the pooler."""
    writer = gguf.GGUFWriter(path, "bert")
    writer.add_block_count(model.layers)
    writer.add_context_length(model.context)
    writer.add_embedding_length(model.width)
    writer.add_feed_forward_length(model.mlp_width)
    writer.add_head_count(model.heads)
    writer.add_layer_norm_eps(1e-12)
    writer.add_causal_attention(False)
    if model.pooling:
        writer.add_pooling_type(gguf.PoolingType[model.pooling.upper()])
    writer.add_tokenizer_model("bert")
    words = [piece[2:] if piece.startswith("##") else f"▁{piece}" for piece in PIECES[len(MARKERS) :]]
    writer.add_token_list(MARKERS + words)
    writer.add_token_types([gguf.TokenType.CONTROL] * len(MARKERS) + [gguf.TokenType.NORMAL] * len(words))
    writer.add_unk_token_id(1)
    writer.add_bos_token_id(2)
    writer.add_sep_token_id(3)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, model.layers)
    for source_name, values in bert_weights(model).items():
        stem, part = source_name.rsplit(".", 1)
        name = {"pooler.dense": "cls", "classifier": "cls.output"}.get(stem) or names.get_name(stem)
        if name not in without:
            writer.add_tensor(f"{name}.{part}", values.astype(np.float16) if values.ndim == 2 else values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def write_headless_folder(folder: Path, model: TinyModel) -> Path:
    """A decoder as transformers saves one that has no output head."""
    weights = random_weights(model)
    bare = {name.removeprefix("model."): values for name, values in weights.items() if "lm_head" not in name}
    return write_folder(folder, model, weights=bare)


def write_decoder_reranker(path: Path, model: TinyModel) -> Path:
    """As Qwen3's rerankers are converted: two rows of the output head, and a prompt."""
    weights = random_weights(model)
    weights["cls.output.weight"] = weights.pop("lm_head.weight")[YES_AND_NO]
    metadata = {
        f"{model.architecture}.pooling_type": int(gguf.PoolingType.RANK),
        "tokenizer.chat_template.rerank": RERANK_PROMPT,
    }
    return write_gguf(path, model, weights=weights, metadata=metadata)
