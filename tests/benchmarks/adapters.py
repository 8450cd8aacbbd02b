"""Times what a LoRA adapter costs, and how fast a slot is saved and restored beside another stream.

    python -m tests.benchmarks.adapters MODEL.gguf [flags for sluice]

The adapter is random, of rank 16 in F16, on every projection.
"""

import itertools
import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gguf

from tests.support.adapters import TinyAdapter, write_gguf_adapter
from tests.support.checkpoints import TinyModel
from tests.support.server import Server, read_events

PROMPT_TOKENS = 512


def shape_of(path: Path) -> TinyModel:
    reader = gguf.GGUFReader(path)
    architecture = reader.fields["general.architecture"].contents()
    sizes = {tensor.name: [int(size) for size in tensor.shape] for tensor in reader.tensors}
    width, queries = sizes["blk.0.attn_q.weight"]
    heads = reader.fields[f"{architecture}.attention.head_count"].contents()
    return TinyModel(
        architecture,
        layers=reader.fields[f"{architecture}.block_count"].contents(),
        width=width,
        mlp_width=sizes["blk.0.ffn_up.weight"][1],
        heads=heads,
        kv_heads=sizes["blk.0.attn_k.weight"][1] * heads // queries,
        head_size=queries // heads,
    )


def time_generation(server: Server, label: str, scale: float) -> None:
    prompt = random.Random(0).choices(range(100, 1000), k=PROMPT_TOKENS)
    fields = {"n_predict": 32, "ignore_eos": True, "cache_prompt": False, "id_slot": 1}
    lora = [{"id": 0, "scale": scale}] if scale else []
    runs = [server.call("/completion", prompt=prompt, lora=lora, **fields)["timings"] for _ in range(2)]
    prompt_rate, rate = (max(run[f"{part}_per_second"] for run in runs) for part in ("prompt", "predicted"))
    print(f"{label:28}prompt {prompt_rate:7.1f} tokens/s, decode {rate:6.1f} tokens/s")


def time_slot(server: Server) -> None:
    def act() -> None:
        for action in ("save", "erase", "restore"):
            reply = server.call(f"/slots/1?action={action}", filename="timed")
            print(f"{action:28}{reply}")

    stream = server.send("POST", "/completion", {"prompt": [100], "ignore_eos": True, "stream": True})
    events = read_events(stream.getresponse())
    before = [time.monotonic() for _ in itertools.islice(events, 16)]
    with ThreadPoolExecutor(1) as pool:
        acting = pool.submit(act)
        during = [time.monotonic() for _ in itertools.takewhile(lambda _: not acting.done(), events)]
        acting.result()
    stream.close()
    for label, times in (("before", before), ("meanwhile", before[-1:] + during)):
        longest = max((later - earlier for earlier, later in itertools.pairwise(times)), default=0)
        print(f"{f'a stream {label}':28}longest gap {1000 * longest:.0f} ms")


def main() -> None:
    flags = ["-m", *sys.argv[1:], "-c", "2048"]
    with Server(*flags) as server:
        time_generation(server, "no adapter loaded", 0)
    with tempfile.TemporaryDirectory() as folder:
        shape = TinyAdapter(shape_of(Path(sys.argv[1])), rank=16, alpha=0.5)
        adapter = write_gguf_adapter(Path(folder) / "adapter.gguf", shape, "F16")
        with Server(*flags, "--lora", adapter, "--slot-save-path", folder) as server:
            server.call("/slots/1?action=save", filename="timed")  # waits for the fingerprint
            time_generation(server, "adapter loaded and off", 0)
            time_generation(server, "adapter on", 1)
            time_slot(server)


if __name__ == "__main__":
    main()
