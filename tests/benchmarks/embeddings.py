#!/usr/bin/env python3
"""Time embedding servers on the same passages of mixed length, through /v1/embeddings.

    embeddings.py --text wiki.test.raw --sentence-transformers sentence-transformers/all-MiniLM-L6-v2 \\
        'sluice=build/sluice -m M --port {port}' 'llama=llama-server -m M --embeddings --port {port}'

Contenders take turns, each in a fresh process. sentence-transformers runs inside this one, with no HTTP, and
sorts all the passages by length. Cosines are to the first contender's vectors.
"""

import argparse
import base64
import json
import os
import random
import shlex
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
Contender = tuple[Callable[[list[str]], Vectors], int]  # how it embeds, and its process


def make_passages(text: str, count: int) -> list[str]:
    """From 4 to 160 words, evenly on a log scale, so that none is cut at 256 tokens."""
    words, generator = text.split(), random.Random(1)
    starts = (generator.randrange(len(words) - 160) for _ in range(count))
    return [" ".join(words[start : start + round(4 * 40 ** generator.random())]) for start in starts]


def post(port: int, texts: list[str]) -> Vectors:
    body = json.dumps({"input": texts, "encoding_format": "base64"}).encode()
    request = urllib.request.Request(f"http://127.0.0.1:{port}/v1/embeddings", body)
    request.add_header("Content-Type", "application/json")
    with urllib.request.urlopen(request) as reply:
        data = json.load(reply)["data"]
    return np.stack([np.frombuffer(base64.b64decode(item["embedding"]), "<f4") for item in data])


@contextmanager
def server(command: str, batch: int, clients: int) -> Iterator[Contender]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    def embed(texts: list[str]) -> Vectors:
        batches = [texts[first : first + batch] for first in range(0, len(texts), batch)]
        with ThreadPoolExecutor(clients) as pool:
            return np.concatenate(list(pool.map(lambda texts: post(port, texts), batches)))

    words = shlex.split(command.format(port=port))
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while True:
                try:
                    post(port, ["ready?"])
                    break
                except OSError:
                    if process.poll() is not None:
                        raise SystemExit(f"it exited: {command}") from None
                    time.sleep(0.1)
            yield embed, process.pid
        finally:
            process.kill()


@contextmanager
def library(name: str, threads: int) -> Iterator[Contender]:
    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(threads)
    model = SentenceTransformer(name, device="cpu")
    yield (lambda texts: np.asarray(model.encode(texts, normalize_embeddings=True))), os.getpid()


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("contenders", nargs="+", metavar="NAME=COMMAND")
    parser.add_argument("--text", type=Path, required=True, help="English prose to cut passages from")
    parser.add_argument("--passages", type=int, default=1000)
    parser.add_argument("--batch", type=int, default=32, help="passages in a request")
    parser.add_argument("--clients", type=int, default=2, help="requests at a time")
    parser.add_argument("--sentence-transformers", metavar="MODEL")
    parser.add_argument("--threads", type=int, default=2, help="for sentence-transformers")
    options = parser.parse_args()

    passages = make_passages(options.text.read_text(), options.passages)
    commands = (contender.split("=", 1) for contender in options.contenders)
    contenders = {name: server(command, options.batch, options.clients) for name, command in commands}
    if options.sentence_transformers:
        contenders["sentence-transformers"] = library(options.sentence_transformers, options.threads)

    print("| | passages/s | CPU seconds | least cosine |\n|---|---|---|---|")
    results = []
    for name, contender in contenders.items():
        with contender as (embed, pid):
            embed(["Warm the caches up."] * 8)
            started, cpu = time.perf_counter(), cpu_seconds(pid)
            results.append(embed(passages))
            seconds, cpu = time.perf_counter() - started, cpu_seconds(pid) - cpu
        cosine = (results[-1] * results[0]).sum(1).min()
        print(f"| {name} | {len(passages) / seconds:.0f} | {cpu:.2f} | {cosine:.5f} |", flush=True)


if __name__ == "__main__":
    main()
