"""Rewrites expected.json from transformers in float32. Needs torch, so `make test` does not run it.

python -m tests.embeddings.record
"""

import json
import re
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer

from tests.embeddings import cases
from tests.support.checkpoints import write_folder
from tests.support.embedders import RERANK_PROMPT, YES_AND_NO, word_piece, write_bert_folder


def rounded(values: torch.Tensor) -> Any:
    return values.double().round(decimals=4).tolist()


def pooled(model: Any, inputs: list[list[int]]) -> dict[str, Any]:
    states = [model(torch.tensor([tokens])).last_hidden_state[0] for tokens in inputs]
    return {
        "mean": [rounded(rows.mean(0)) for rows in states],
        "cls": [rounded(rows[0]) for rows in states],
        "last": [rounded(rows[-1]) for rows in states],
    }


def scores(name: str | Path, tokenizer: Tokenizer) -> list[float]:
    model = transformers.AutoModelForSequenceClassification.from_pretrained(name)
    pairs = [tokenizer.encode(cases.QUERY, passage) for passage in cases.PASSAGES]
    outputs = [
        model(torch.tensor([pair.ids]), token_type_ids=torch.tensor([pair.type_ids])) for pair in pairs
    ]
    return [rounded(output.logits[0, 0]) for output in outputs]


def decoder_results(folder: Path) -> dict[str, Any]:
    model: Any = transformers.AutoModelForCausalLM.from_pretrained(folder)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    prompts = [RERANK_PROMPT.format(query=cases.QUERY, document=passage) for passage in cases.PASSAGES]
    logits = [model(torch.tensor([tokenizer.encode(prompt).ids])).logits[0, -1] for prompt in prompts]
    return {
        "decoder": pooled(model.model, [tokenizer.encode(text).ids for text in cases.TEXTS]),
        "decoder scores": [rounded(row[YES_AND_NO].softmax(0)[0]) for row in logits],
    }


@torch.no_grad()
def record(scratch: Path) -> dict[str, Any]:
    bert = transformers.AutoModel.from_pretrained(write_bert_folder(scratch / "bert", cases.BERT))
    real = transformers.AutoModel.from_pretrained(cases.REAL_EMBEDDER)
    real_tokenizer = transformers.AutoTokenizer.from_pretrained(cases.REAL_EMBEDDER)
    return {
        "version": cases.EXPECTED_VERSION,
        "transformers": transformers.__version__,
        "bert": pooled(bert, [word_piece().encode(text).ids for text in cases.TEXTS]),
        "bert scores": scores(write_bert_folder(scratch / "reranker", cases.RERANKER), word_piece()),
        **decoder_results(write_folder(scratch / "decoder", cases.DECODER)),
        "real": pooled(real, [real_tokenizer.encode(text) for text in cases.REAL_TEXTS])["mean"],
        "real scores": scores(cases.REAL_RERANKER, Tokenizer.from_pretrained(cases.REAL_RERANKER)),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        text = json.dumps(record(Path(scratch)), indent=1)
    cases.EXPECTED_PATH.write_text(re.sub(r"\[[^\[\]]*\]", lambda row: "".join(row[0].split()), text) + "\n")


if __name__ == "__main__":
    main()
