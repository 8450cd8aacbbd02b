"""Times decoding on two cores, alone and beside a process that spins on one of them.

    python -m tests.benchmarks.neighbour MODEL.gguf [SECONDS for each case]

The system gives the neighbour half of its core, so a cost of just that share keeps 75% of the speed.
"""

import os
import subprocess
import sys
import time

from tests.support.server import Server


def tokens_per_second(server: Server, seconds: float) -> float:
    tokens, start = 0, time.monotonic()
    while time.monotonic() - start < seconds:
        tokens += server.call("/completion", prompt="Once", n_predict=16, ignore_eos=True)["tokens_predicted"]
    return tokens / (time.monotonic() - start)


def beside_neighbour(server: Server, seconds: float, cpu: int) -> float:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as neighbour:
        try:
            os.sched_setaffinity(neighbour.pid, [cpu])
            return tokens_per_second(server, seconds)
        finally:
            neighbour.kill()


def main() -> None:
    model, seconds = sys.argv[1], float(sys.argv[2]) if len(sys.argv) > 2 else 5
    cpus = sorted(os.sched_getaffinity(0))[:2]
    os.sched_setaffinity(0, cpus)
    with Server("-m", model, "-t", 1) as server:
        rates = {"one thread, alone": tokens_per_second(server, seconds)}
    with Server("-m", model, "-t", 2) as server:
        alone = rates["two threads, alone"] = tokens_per_second(server, seconds)
        for cpu in cpus:
            rates[f"two threads, neighbour on CPU {cpu}"] = beside_neighbour(server, seconds, cpu)
    for name, rate in rates.items():
        print(f"{name:<34}{rate:>8.1f} tok/s{rate / alone:>7.0%}")


if __name__ == "__main__":
    main()
