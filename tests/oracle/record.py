"""Rewrites expected.json from transformers in float32. Needs torch, so `make test` does not run it.

python -m tests.oracle.record
"""

import json
import math
import re
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer

from tests.oracle import cases
from tests.support import tiny_tokenizer
from tests.support.checkpoints import TinyModel, write_folder

KEPT_TOKENS = 12  # the likeliest, of each prediction


def load(name: str | Path) -> Any:
    loaded: Any = transformers.AutoModelForCausalLM.from_pretrained(
        name, dtype=torch.float32, attn_implementation="eager", output_loading_info=True
    )
    model, report = loaded
    assert not any(report.values()), report
    return model


def load_tiny(model: TinyModel, scratch: Path) -> Any:
    return load(write_folder(Path(tempfile.mkdtemp(dir=scratch)), model))


def logprobs(model: Any, tokens: torch.Tensor) -> torch.Tensor:
    """[sequences, positions, vocabulary]"""
    return model(tokens).logits.double().log_softmax(-1)


def predictions(model: Any, prompt: list[int], lengths: list[int]) -> dict[int, dict[int, float]]:
    values, tokens = logprobs(model, torch.tensor([prompt]))[0].topk(KEPT_TOKENS)
    return {
        length: dict(zip(tokens[length - 1].tolist(), values[length - 1].round(decimals=5).tolist()))
        for length in lengths
    }


def mean_and_error(samples: torch.Tensor) -> list[float]:
    return [samples.mean().item(), samples.std().item() / samples.numel() ** 0.5]


def perplexity_figures(scratch: Path, bos: bool) -> dict[str, list[float]]:
    """By the names that `sluice perplexity` prints."""
    tiny_tokenizer.write_to_folder(scratch, None)
    tokenizer = Tokenizer.from_file(str(scratch / "tokenizer.json"))
    tokenizer.encode_special_tokens = True  # their spellings stay text
    start = [tiny_tokenizer.token_id(tiny_tokenizer.PADDING)] if bos else []
    context = cases.PERPLEXITY_CONTEXT
    chunks = torch.tensor(start + tokenizer.encode(cases.PERPLEXITY_TEXT).ids).unfold(0, context, context)
    if bos:
        chunks[:, 0] = start[0]

    targets = chunks[:, context // 2 + 1 :, None]
    ours, base = (
        logprobs(load_tiny(model, scratch), chunks)[:, context // 2 : -1]
        for model in (cases.PERPLEXITY_MODEL, cases.PERPLEXITY_BASE)
    )

    def perplexity(predicted: torch.Tensor) -> list[float]:
        mean, error = mean_and_error(-predicted.gather(-1, targets))
        return [math.exp(mean), math.exp(mean) * error]

    return {
        "tokens scored": [targets.numel()],
        "perplexity": perplexity(ours),
        "base perplexity": perplexity(base),
        "KL divergence": mean_and_error((base.exp() * (base - ours)).sum(-1)),
        "same top token": mean_and_error(100.0 * (ours.argmax(-1) == base.argmax(-1))),
    }


@torch.no_grad()
def record(scratch: Path) -> dict[str, Any]:
    real_prompt = transformers.AutoTokenizer.from_pretrained(cases.REAL_MODEL).encode(cases.REAL_TEXT)
    return {
        "version": cases.EXPECTED_VERSION,
        "transformers": transformers.__version__,
        "tiny": {
            name: predictions(load_tiny(model, scratch), cases.PROMPT, cases.PROMPT_LENGTHS)
            for name, model in cases.TINY_MODELS.items()
        },
        "real prompt": real_prompt,
        "real": predictions(load(cases.REAL_MODEL), real_prompt, cases.REAL_LENGTHS),
        "perplexity": perplexity_figures(scratch, bos=False),
        "perplexity with BOS": perplexity_figures(scratch, bos=True),
    }


def compact_json(value: Any) -> str:
    innermost = r"[{\[][^{}\[\]]*[}\]]"  # each on one line
    return re.sub(innermost, lambda match: "".join(match[0].split()), json.dumps(value, indent=1)) + "\n"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        cases.EXPECTED_PATH.write_text(compact_json(record(Path(scratch))))


if __name__ == "__main__":
    main()
