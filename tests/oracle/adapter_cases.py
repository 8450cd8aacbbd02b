"""The adapters whose outputs under PEFT are stored in expected_adapters.json."""

from pathlib import Path

from tests.oracle.cases import TINY_MODELS
from tests.support.adapters import PROJECTIONS, TinyAdapter

EXPECTED_PATH = Path(__file__).with_name("expected_adapters.json")
EXPECTED_VERSION = 1
PROMPT_LENGTHS = [1, 2, 33, 150]

LLAMA = TINY_MODELS["llama-biased"]
WITH_HEAD = (*PROJECTIONS, "lm_head")

# Each is a list of adapters for one model, with their scales. Both kinds of file can hold these.
PLAIN_CASES = {
    "llama": [(TinyAdapter(LLAMA, WITH_HEAD), 1.0)],
    "llama3-tied": [(TinyAdapter(TINY_MODELS["llama3"], WITH_HEAD, rank=32, alpha=16, seed=1), 1.0)],
    "qwen3": [(TinyAdapter(TINY_MODELS["qwen3"], seed=2), 1.0)],
    "odd-sizes": [(TinyAdapter(TINY_MODELS["odd-sizes"], rank=5, ranks={"k_proj": 37}, seed=3), 1.0)],
    "two-scaled": [
        (TinyAdapter(LLAMA, ["q_proj", "v_proj", "gate_proj"], seed=4), 1.5),
        (TinyAdapter(LLAMA, ["1.self_attn.q_proj", "down_proj"], rank=8, seed=5), -0.75),
    ],
}

# A pattern matches whole dotted parts at the end of a name, and the first to match wins.
PATTERNS = {r"0\.mlp\.(up|down)_proj": 20, "^model.layers.1.self_attn.q_proj": 2, "q_proj": 12, "proj": 99}
PEFT_CASES = {
    "rank-stabilized": [(TinyAdapter(LLAMA, rank=9, alpha=4, config={"use_rslora": True}), 1.0)],
    "patterns": [(TinyAdapter(LLAMA, ranks={"v_proj": 7}, config={"alpha_pattern": PATTERNS}), 1.0)],
}
