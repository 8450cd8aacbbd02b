"""Times a long prompt as it is computed, and as it comes back from disk after a kill.

    python -m tests.benchmarks.disk_cache MODEL [flags for sluice]

Times are the client's, to the first token. Set TMPDIR to choose the disk.
"""

import itertools
import os
import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tests.support.server import Server, read_events, wait_for

PROMPT = random.Random(0).choices(range(100, 1000), k=4000)
PAGES = len(PROMPT) // 32


def ask(server: Server) -> tuple[float, Any]:
    start = time.monotonic()
    reply = server.call("/completion", prompt=PROMPT, n_predict=1, n_probs=10, seed=1)
    return time.monotonic() - start, reply


def empty_page_cache(folder: Path) -> None:
    for file in folder.rglob("*.page"):
        with file.open("rb") as opened:
            os.fsync(opened)
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def time_beside_stream(server: Server) -> None:
    body = {"prompt": [100], "ignore_eos": True, "stream": True, "cache_prompt": False}
    stream = server.send("POST", "/completion", body)
    events = read_events(stream.getresponse())
    times = [time.monotonic() for _ in itertools.islice(events, 8)][-1:]
    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(ask, server)
        times += [time.monotonic() for _ in itertools.takewhile(lambda _: not asking.done(), events)]
        times.append(time.monotonic())
    stream.close()
    longest = max(later - earlier for earlier, later in itertools.pairwise(times))
    print(f"{'beside a stream':36}{asking.result()[0]:7.3f} s; its longest pause {1000 * longest:.0f} ms")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, flags = Path(name), ["-m", *sys.argv[1:], "-c", "8192", "--cache-dir", name]
        with Server(*flags) as server:
            server.call("/completion", prompt=[100] * 33, n_predict=1)  # waits for the fingerprint
            computing, computed = ask(server)
            wait_for(lambda: len(list(folder.rglob("*.page"))) > PAGES)
        size = sum(file.stat().st_size for file in folder.rglob("*.page"))
        print(f"{'computed':36}{computing:7.3f} s; {size >> 20} MiB on disk")

        for label, cold in (("restored, from the page cache", False), ("restored, from the device", True)):
            if cold:
                empty_page_cache(folder)
            with Server(*flags) as server:
                seconds, reply = ask(server)
            assert reply["timings"]["cache_n"] == len(PROMPT) - 1
            assert reply["completion_probabilities"] == computed["completion_probabilities"]
            print(f"{label:36}{seconds:7.3f} s; {computing / seconds:.1f} times as fast")
        with Server(*flags) as server:
            time_beside_stream(server)


if __name__ == "__main__":
    main()
