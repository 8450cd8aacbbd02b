"""A model that would not give its true vectors or scores does not start."""

import json
from dataclasses import replace

import pytest

from tests.embeddings import cases
from tests.embeddings.client import refusal, vectors
from tests.support.checkpoints import write_safetensors
from tests.support.embedders import bert_weights, write_bert_folder, write_bert_gguf
from tests.support.server import Server


def test_reranking_needs_a_whole_scoring_head(tmp_path, tiny_gguf):
    assert "no scoring head" in refusal(write_bert_gguf(tmp_path / "a", cases.BERT), "--rerank")
    assert "no scoring head" in refusal(tiny_gguf, "--pooling", "rank")
    assert "lacks its pooler" in refusal(write_bert_gguf(tmp_path / "b", cases.RERANKER, without=["cls"]))
    assert "3 labels" in refusal(write_bert_folder(tmp_path / "c", replace(cases.RERANKER, labels=3)))


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("config.json", {"hidden_act": "gelu_new"}, '"gelu_new" is not supported'),
        ("config.json", {"position_embedding_type": "relative_key"}, '"relative_key" is not supported'),
        ("config.json", {"is_decoder": True}, "is_decoder"),
        ("config.json", {"num_attention_heads": 3}, "cannot share a width of 40"),
        ("config.json", {"max_position_embeddings": 161}, "position_embeddings"),
        ("1_Pooling/config.json", {"pooling_mode_max_tokens": True}, '"max_tokens and mean_tokens"'),
        ("1_Pooling/config.json", {"pooling_mode": "weightedmean"}, '"weightedmean" is not supported'),
        ("sentence_bert_config.json", {"max_seq_length": -1}, "max_seq_length"),
        ("modules.json", [{"type": "models.Dense"}], '"models.Dense" is not supported'),
        ("modules.json", [{"type": "models.Pooling", "path": "../x"}], "in a folder of this one"),
    ],
)
def test_what_is_not_implemented_is_refused_by_name(tmp_path, file, content, cause):
    path = write_bert_folder(tmp_path, cases.BERT) / file
    stored = json.loads(path.read_text())
    path.write_text(json.dumps(stored | content if isinstance(stored, dict) else stored + content))
    assert cause in refusal(tmp_path)


def test_a_folder_as_pre_training_left_it_and_saved_on_windows_gives_the_same_vectors(tmp_path, embedder):
    folder = write_bert_folder(tmp_path, cases.BERT)
    weights = {
        "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): values
        for name, values in bert_weights(cases.BERT).items()
    }
    weights["cls.predictions.bias"] = weights["bert.pooler.dense.bias"]
    write_safetensors(folder / "model.safetensors", weights, "F32")
    for path in folder.rglob("*.json"):
        text = json.dumps(json.loads(path.read_bytes()), indent=1)
        path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    with Server("-m", folder, "-t", 1) as server:
        assert (vectors(server, cases.TEXTS) == vectors(embedder, cases.TEXTS)).all()
