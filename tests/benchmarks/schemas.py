"""CPU time to compile JSON Schemas: python -m tests.benchmarks.schemas [SCHEMAS.jsonl]"""

import contextlib
import json
import statistics
import sys
from pathlib import Path
from typing import Any

from tests.schemas.matcher import CORPUS, Matcher, spell


def tool(index: int) -> dict[str, Any]:
    properties = {
        f"path{index}": {"type": "string"},
        "limit": {"type": "integer", "minimum": 1, "maximum": 100 + index},
        "mode": {"enum": ["read", "write", f"mode{index}"]},
        "edits": {
            "type": "array",
            "items": {"properties": {"text": {"type": "string", "maxLength": 100_000}}},
        },
    }
    return {"type": "object", "properties": properties if index else {}}


def record(fields: int) -> dict[str, Any]:
    return {
        "properties": {f"field{index}": {"type": "string", "maxLength": index} for index in range(fields)}
    }


def main() -> None:
    corpus = Path(sys.argv[1]) if len(sys.argv) > 1 else CORPUS
    with contextlib.closing(Matcher()) as matcher:

        def milliseconds(schemas: list[Any], use: str = "reply") -> float:
            texts = list(map(spell, schemas))
            return float(min(matcher.ask(schemas=texts, texts=[], use=use)["cpu_ms"] for _ in range(3)))

        for count in (40, 400):
            print(f"{count} tools: {milliseconds(list(map(tool, range(count))), 'arguments'):.1f} ms")
        for count in (100, 1000):
            print(f"an object of {count} members: {milliseconds([record(count)]):.1f} ms")
        times = [milliseconds([json.loads(line)["schema"]]) for line in corpus.read_text().splitlines()]
        print(f"{len(times)} schemas: mean {statistics.mean(times):.2f} ms, slowest {max(times):.1f} ms")


if __name__ == "__main__":
    main()
