"""The models and texts whose embeddings and scores under transformers are stored in expected.json."""

import json
from pathlib import Path
from typing import Any

from tests.support.checkpoints import TinyModel
from tests.support.embedders import TinyBert

EXPECTED_PATH = Path(__file__).with_name("expected.json")
EXPECTED_VERSION = 1

BERT = TinyBert()
RERANKER = TinyBert(labels=1, pooling=None)
DECODER = TinyModel("qwen3", width=40, layers=3, context=256)

# The last is longer than one cut of attention.
TEXTS = ["a", "The rising tide.", "Gate 7 opens at 6:45, and the basin drains. " * 4]

REAL_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
REAL_TEXTS = [
    "A sluice gate controls the flow of water.",
    "Ça coûte 12 € à İstanbul, señor Müller. Tiếng Việt!",
    "Шлюз регулирует уровень воды. ΟΔΟΣ Αθηνάς",
    "水门控制水流。がっこうへ行きます。수문은 물을 막는다.",
    "بَوَّابَةُ السَّدِّ שַׁעַר जलद्वार पानी रोकता है ประตูน้ำ 🙂",
    "def level(gate):\r\n\treturn gate.height * 0.5  # metres\n" * 25,
]

REAL_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
QUERY = "What does a sluice gate do?"
PASSAGES = [
    "Pears ripen best off the tree.",
    "The gate of the old town was rebuilt in 1820.",
    "A sluice gate slides up and down to control the flow of water in a channel.",
    "Water boils at a lower temperature on a mountain.",
    "Шлюз регулирует уровень воды.",
]


def expected() -> dict[str, Any]:
    stored: dict[str, Any] = json.loads(EXPECTED_PATH.read_text())
    assert stored["version"] == EXPECTED_VERSION
    return stored
