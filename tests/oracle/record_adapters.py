"""Rewrites expected_adapters.json from PEFT in float32. Needs torch and peft, so `make test` does not run it.

python -m tests.oracle.record_adapters
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import peft
import torch

from tests.oracle import adapter_cases, cases
from tests.oracle.record import compact_json, load_tiny, predictions
from tests.support.adapters import TinyAdapter, adapter_weights, write_peft


def load_adapted(adapters: Sequence[tuple[TinyAdapter, float]], scratch: Path) -> Any:
    model = load_tiny(adapters[0][0].model, scratch)
    names = [f"adapter{number}" for number in range(len(adapters))]
    for name, (adapter, scale) in zip(names, adapters):
        folder = str(write_peft(Path(tempfile.mkdtemp(dir=scratch)), adapter))
        if name == names[0]:
            model = peft.PeftModel.from_pretrained(model, folder, adapter_name=name)
        else:
            model.load_adapter(folder, adapter_name=name)
        loaded = peft.get_peft_model_state_dict(model, adapter_name=name, save_embedding_layers=False)
        assert loaded.keys() == adapter_weights(adapter).keys()
        for module in model.modules():
            if isinstance(module, peft.tuners.lora.LoraLayer):
                module.set_scale(name, scale)
    model.base_model.set_adapter(names)
    return model.eval()


@torch.no_grad()
def main() -> None:
    lengths = adapter_cases.PROMPT_LENGTHS
    with tempfile.TemporaryDirectory() as scratch:
        recorded = {
            name: predictions(load_adapted(adapters, Path(scratch)), cases.PROMPT[: max(lengths)], lengths)
            for name, adapters in (adapter_cases.PLAIN_CASES | adapter_cases.PEFT_CASES).items()
        }
    stored = {"version": adapter_cases.EXPECTED_VERSION, "peft": peft.__version__, "cases": recorded}
    adapter_cases.EXPECTED_PATH.write_text(compact_json(stored))


if __name__ == "__main__":
    main()
