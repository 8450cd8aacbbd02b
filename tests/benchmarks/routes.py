"""Time each route on a small and a large input, with the prompt cached.

    python -m tests.benchmarks.routes -hf HuggingFaceTB/SmolLM2-135M-Instruct -t 2

The arguments are the server's. The large chat has 200 turns and 40 tools, and fits a context of 8,192.
A generating route is asked for one token, so its time is that of the first token. Beside it is the time of
one decoding step at the same depth. Figures are medians, in milliseconds, by the client's clock.
"""

import json
import statistics
import sys
import time
from collections.abc import Iterator
from typing import Any

from tests.support.server import Server

Body = dict[str, Any]
ALLOWANCE_MS = 20  # beyond one step
REPEATS = 9
STEPS = 8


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


def time_route(server: Server, path: str, body: Body | None) -> float | None:
    """Nothing if the model cannot do the job. The first call fills the cache."""
    method, data = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
    times = []
    for _ in range(1 + REPEATS):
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


def rows(server: Server, turns: int, tools: int) -> Iterator[str]:
    requests = chat_requests(turns, tools)
    text = server.call("/apply-template", **requests["/apply-template"])["prompt"]
    tokens = server.call("/tokenize", content=text)["tokens"]
    step = time_step(server, text)
    yield f"\n{turns} turns, {tools} tools, {len(tokens)} tokens; a step takes {step:.1f}"
    for path, body in (requests | text_requests(text, tokens)).items():
        if (taken := time_route(server, path, body)) is None:
            continue
        row = f"  {path:36}{taken:7.1f}"
        if body.keys() & {"max_tokens", "max_output_tokens", "n_predict", "options"}:
            row += f"  step {taken - step:+.1f}" + ("  OVER" if taken - step > ALLOWANCE_MS else "")
        yield row


def main() -> None:
    with Server(*sys.argv[1:]) as server:
        for turns, tools in ((1, 0), (200, 40)):
            print(*rows(server, turns, tools), sep="\n", flush=True)
        print("\nwithout input")
        for path in ("/health", "/props", "/slots", "/v1/models", "/api/tags", "/api/ps", "/api/version"):
            print(f"  {path:36}{time_route(server, path, None):7.1f}")
        print(f"  {'/api/show':36}{time_route(server, '/api/show', {}):7.1f}")


if __name__ == "__main__":
    main()
