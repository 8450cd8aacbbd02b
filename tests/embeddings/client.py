"""Short ways to ask a server for vectors and scores, and to see it refuse a model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tests.support.server import Server, run_sluice


def vectors(server: Server, inputs: Any, **fields: Any) -> NDArray[np.float32]:
    data = server.call("/v1/embeddings", input=inputs, **fields)["data"]
    assert [item["index"] for item in data] == list(range(len(data)))
    return np.array([item["embedding"] for item in data], dtype=np.float32)


def scores(server: Server, query: str, documents: list[str], **fields: Any) -> list[float]:
    """In the order of the documents."""
    results = server.call("/rerank", query=query, documents=documents, **fields)["results"]
    return [result["relevance_score"] for result in sorted(results, key=lambda result: result["index"])]


def refusal(*arguments: object) -> str:
    result = run_sluice("--port", 0, "-m", *arguments)
    assert result.returncode == 1
    return result.stderr.splitlines()[-1]
