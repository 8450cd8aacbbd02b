"""Time each route on a small and a large input, with the prompt cached.

    python -m tests.benchmarks.routes -hf HuggingFaceTB/SmolLM2-135M-Instruct -t 2

The arguments are the server's. A model is timed on the routes that it serves, so run this also with an
embedder and with a reranker. The large chat has 200 turns and 40 tools, and fits a context of 8,192.
A generating route is asked for one token, so its time is that of the first token. Beside it is the time of
one decoding step at the same depth. Figures are medians, in milliseconds, by the client's clock.
"""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Any

from tests.support.server import Server

Body = dict[str, Any]
ALLOWANCE_MS = 20  # beyond one step
REPEATS = 9
STEPS = 8
PASSAGE = "A sluice gate slides up and down to control the flow of water in channel {}."


def make_function(number: int) -> Body:
    properties = {
        "path": {"type": "string"},
        f"limit{number}": {"type": "integer", "minimum": 1},
        "mode": {"enum": ["fast", f"deep{number}"]},
    }
    parameters = {"type": "object", "properties": properties, "required": ["path"]}
    return {"name": f"tool{number}", "description": f"Does job {number}.", "parameters": parameters}


def make_chat(turns: int) -> list[Body]:
    """Ends with the user, and starts with the user or a system prompt."""
    roles = ("user", "assistant")
    messages = [{"role": roles[left % 2], "content": f"Here is note {left}."} for left in range(turns)[::-1]]
    if messages[0]["role"] == "assistant":
        messages[0]["role"] = "system"
    return messages


def chat_requests(turns: int, tools: int) -> dict[str, Body]:
    """One chat in each dialect."""
    messages = make_chat(turns)
    functions = [make_function(number) for number in range(tools)]
    nested = {"messages": messages, "tools": [{"type": "function", "function": f} for f in functions]}
    flat = {"input": messages, "tools": [{"type": "function", **f} for f in functions]}
    blocks = {
        "messages": messages,
        "thinking": {"type": "adaptive"},
        "tools": [{**f, "input_schema": f["parameters"]} for f in functions],
    }
    return {
        "/v1/chat/completions": nested | {"max_tokens": 1},
        "/v1/responses": flat | {"max_output_tokens": 1},
        "/v1/messages": blocks | {"max_tokens": 1},
        "/api/chat": nested | {"options": {"num_predict": 1}, "stream": False},
        "/apply-template": nested,
        "/v1/chat/completions/input_tokens": nested,
        "/v1/responses/input_tokens": flat,
        "/v1/messages/count_tokens": blocks,
    }


def text_requests(text: str, tokens: list[int]) -> dict[str, Body]:
    return {
        "/completion": {"prompt": text, "n_predict": 1},
        "/v1/completions": {"prompt": text, "max_tokens": 1},
        "/api/generate": {"prompt": text, "raw": True, "options": {"num_predict": 1}, "stream": False},
        "/infill": {"input_prefix": text, "input_suffix": "\n", "n_predict": 1},
        "/tokenize": {"content": text},
        "/detokenize": {"tokens": tokens},
    }


def passage_requests(count: int) -> dict[str, Body]:
    passages = [PASSAGE.format(number) for number in range(count)]
    requests: dict[str, Body] = {
        "/v1/embeddings": {"input": passages},
        "/embedding": {"content": passages},
        "/api/embed": {"input": passages},
        "/rerank": {"query": "What does a sluice gate do?", "documents": passages},
    }
    return requests | ({"/api/embeddings": {"prompt": passages[0]}} if count == 1 else {})


def time_route(server: Server, path: str, body: Any, repeats: int = REPEATS) -> float | None:
    """Nothing if the model cannot do the job. The first call fills the cache."""
    method, data = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
    times = []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        reply = server.request(method, path, data)
        times.append(1000 * (time.perf_counter() - start))
        if reply.status == 501:
            return None
        assert reply.status == 200, f"{path}: {reply.text}"
    return statistics.median(times[1:])


def time_step(server: Server, text: str) -> float:
    body = {"prompt": text, "n_predict": 1 + STEPS, "ignore_eos": True}
    return statistics.median(
        server.call("/completion", **body)["timings"]["predicted_ms"] / STEPS for _ in range(3)
    )


def row(name: str, milliseconds: float | None) -> str:
    return f"  {name:36}" + ("not served" if milliseconds is None else f"{milliseconds:7.1f}")


def chat_rows(server: Server, turns: int, tools: int) -> Iterator[str]:
    requests = chat_requests(turns, tools)
    text = server.call("/apply-template", **requests["/apply-template"])["prompt"]
    tokens = server.call("/tokenize", content=text)["tokens"]
    step = time_step(server, text)
    yield f"\n{turns} turns, {tools} tools, {len(tokens)} tokens; a step takes {step:.1f}"
    for path, body in (requests | text_requests(text, tokens)).items():
        taken = time_route(server, path, body)
        if taken and body.keys() & {"max_tokens", "max_output_tokens", "n_predict", "options"}:
            yield f"{row(path, taken)}  step {taken - step:+.1f}" + "  OVER" * (taken - step > ALLOWANCE_MS)
        else:
            yield row(path, taken)
    yield from slot_rows(server, text)


def slot_rows(server: Server, text: str) -> Iterator[str]:
    """In turn, so that each action has work to do. The first round waits for the weights' fingerprint."""
    server.call("/completion", prompt=text, n_predict=1, id_slot=0)
    times: dict[str, list[float]] = {"save": [], "erase": [], "restore": []}
    for _ in range(4):
        for action, taken in times.items():
            start = time.perf_counter()
            server.call(f"/slots/0?action={action}", filename="timed")
            taken.append(1000 * (time.perf_counter() - start))
    for action, taken in times.items():
        yield row(f"/slots/0?action={action}", statistics.median(taken[1:]))


def passage_rows(server: Server, count: int) -> Iterator[str]:
    for path, body in passage_requests(count).items():
        if taken := time_route(server, path, body, repeats=3 if count > 1 else REPEATS):
            yield row(f"{path}, {count} in a request", taken)


def plain_rows(server: Server, name: str) -> Iterator[str]:
    yield "\nwithout input"
    paths = [
        "/health",
        "/props",
        "/slots",
        "/lora-adapters",
        "/v1/models",
        "/api/tags",
        "/api/ps",
        "/api/version",
    ]
    for path in paths:
        yield row(path, time_route(server, path, None))
    yield row("/v1/models/{id}", time_route(server, f"/v1/models/{name}", None))
    posts: dict[str, Any] = {"/api/show": {}, "/props": {}, "/lora-adapters": []}
    for path, body in posts.items():
        yield row(f"POST {path}", time_route(server, path, body))


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as slots,
        Server(*sys.argv[1:], "--alias", "timed", "--props", "--slot-save-path", slots) as server,
    ):
        if "completion" in server.call("/api/show")["capabilities"]:
            for turns, tools in ((1, 0), (200, 40)):
                print(*chat_rows(server, turns, tools), sep="\n", flush=True)
        print("", *passage_rows(server, 1), *passage_rows(server, 200), sep="\n", flush=True)
        print(*plain_rows(server, "timed"), sep="\n")


if __name__ == "__main__":
    main()
