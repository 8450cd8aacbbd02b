"""Times one prompt and one user's decoding on several model files, for several servers.

    python -m tests.benchmarks.formats A.gguf B.gguf \\
        --server 'sluice=build/sluice -m {model} -t 2 --port {port}' \\
        --server 'llama=llama-server -m {model} -t 2 --port {port}'

Prompts are random tokens, so files of random weights serve too. The first server is compared with the best
of the others. Each figure is the best of `--rounds`, by the client's clock, in tokens a second.
"""

import argparse
import json
import random
import shlex
import time
import urllib.request
from pathlib import Path

from tests.benchmarks.race import Server, launched


def seconds(server: Server, prompt_tokens: int, tokens: int) -> float:
    prompt = random.choices(range(40, 120), k=prompt_tokens)
    # The bias keeps the reply to a plain character: some servers fail on half of one.
    body = {"prompt": prompt, "n_predict": tokens, "logit_bias": [[100, 1000]], "cache_prompt": False}
    url = f"http://127.0.0.1:{server.port}/completion"
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    began = time.perf_counter()
    with urllib.request.urlopen(request) as response:
        if json.load(response)["tokens_predicted"] != tokens:
            raise RuntimeError("the reply ended early")
    return time.perf_counter() - began


def speeds(server: Server, arguments: argparse.Namespace) -> tuple[float, float]:
    def best(prompt_tokens: int, tokens: int) -> float:
        return min(seconds(server, prompt_tokens, tokens) for _ in range(arguments.rounds))

    prefill = arguments.prompt_tokens / best(arguments.prompt_tokens, 1)
    return prefill, arguments.tokens / (best(2, 1 + arguments.tokens) - best(2, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--server", action="append", required=True, metavar="NAME=COMMAND")
    parser.add_argument("--prompt-tokens", type=int, default=512)
    parser.add_argument("--tokens", type=int, default=32, help="to decode")
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    commands = dict(server.split("=", 1) for server in arguments.server)

    names = ", ".join(commands)
    print(f"| File | Prompt: {names} | Lead | Decode: {names} | Lead |\n|---|---|---|---|---|")
    for model in arguments.models:
        results = []
        for command in commands.values():
            with launched(command.replace("{model}", shlex.quote(str(model)))) as server:
                results.append(speeds(server, arguments))
        cells = [model.stem]
        for figures in zip(*results):
            cells.append(", ".join(f"{figure:.1f}" for figure in figures))
            cells.append(f"{figures[0] / max(figures[1:]):.2f}x" if len(figures) > 1 else "")
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
