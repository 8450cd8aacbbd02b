"""How many threads compute, where they run, and that they rest."""

import os
import time
from pathlib import Path

import pytest

from tests.support.machine import cpu_ticks, mock_machine, threads_of
from tests.support.server import Server, run_sluice, wait_for

CPUS = sorted(os.sched_getaffinity(0))
two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="this process may use only one CPU")


@pytest.fixture
def two_nodes(tmp_path):
    """The first CPU is node 0, and the others are node 1."""
    return mock_machine(tmp_path, nodes={cpu: int(cpu != CPUS[0]) for cpu in CPUS})


def masks_of(server):
    return [sorted(os.sched_getaffinity(thread)) for thread in threads_of(server.process.pid)]


@two_cpus
@pytest.mark.parametrize(("quota", "threads"), [(2.5, 2), (1.9, 1), (0.5, 1)])
def test_a_cpu_quota_gives_the_same_threads_as_setting_its_whole_part(tiny_gguf, tmp_path, quota, threads):
    with (
        Server("-m", tiny_gguf, env=mock_machine(tmp_path, cpus=quota)) as limited,
        Server("-m", tiny_gguf, "-t", threads) as by_hand,
    ):
        for server in (limited, by_hand):
            assert f"kernels, {threads} thread" in server.log


@two_cpus
def test_threads_follow_the_affinity_mask(tiny_gguf):
    os.sched_setaffinity(0, CPUS[-1:])
    try:
        with Server("-m", tiny_gguf) as server:
            assert "kernels, 1 thread" in server.log
    finally:
        os.sched_setaffinity(0, CPUS)


@two_cpus
def test_numa_isolate_keeps_to_the_cpus_of_one_node(tiny_gguf, two_nodes):
    with Server("-m", tiny_gguf, "--numa", "isolate", env=two_nodes) as server:
        server.call("/completion", prompt="hi", n_predict=2)
        node = CPUS[:1] if "on NUMA node 0" in server.log else CPUS[1:]
        assert f"kernels, {len(node)} thread" in server.log
        # The thread that waits for signals is older than the choice.
        wait_for(lambda: [mask for mask in masks_of(server) if mask != node] == [CPUS])


@two_cpus
def test_numa_distribute_deals_workers_and_memory_to_the_nodes(tiny_gguf, two_nodes):
    with Server("-m", tiny_gguf, "--numa", "distribute", "-t", 4, env=two_nodes) as server:
        server.call("/completion", prompt="hi", n_predict=8)
        assert "4 threads, over 2 NUMA nodes" in server.log
        wait_for(
            lambda: (
                sorted(mask for mask in masks_of(server) if mask != CPUS) == [CPUS[:1], CPUS[1:], CPUS[1:]]
            )
        )
        if "refused to interleave" in server.log:
            pytest.skip("this system does not let a process set its memory policy")
        assert " interleave:" in Path(f"/proc/{server.process.pid}/numa_maps").read_text()


@pytest.mark.parametrize(("mode", "nodes"), [("numactl", 2), ("distribute", 1), ("isolate", 1)])
def test_numa_changes_nothing_under_numactl_or_with_one_node(tiny_gguf, tmp_path, mode, nodes):
    machine = mock_machine(tmp_path, nodes={cpu: index % nodes for index, cpu in enumerate(CPUS)})
    with Server("-m", tiny_gguf, "--numa", mode, "-t", 2, env=machine) as server:
        assert "NUMA" not in server.log
        wait_for(lambda: all(mask == CPUS for mask in masks_of(server)))  # a worker narrows its own to move


def test_an_unknown_numa_mode_is_refused(tiny_gguf):
    assert "--numa: expected distribute" in run_sluice("-m", tiny_gguf, "--numa", "mirror").stderr


def test_an_idle_server_uses_no_cpu(tiny_gguf):
    with Server("-m", tiny_gguf, "-t", 4, "--embeddings") as server:
        server.call("/embedding", content="hi")
        kept_alive = server.send("POST", "/completion", {"prompt": "hi", "n_predict": 8})
        assert kept_alive.getresponse().read()
        time.sleep(0.3)
        before = cpu_ticks(server.process.pid)
        time.sleep(2)
        assert cpu_ticks(server.process.pid) - before <= 2  # user and system time may each round up
