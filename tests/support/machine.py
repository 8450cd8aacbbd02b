"""Mock `proc` and `sys` trees for the server to take its limits from, and what it really uses.

Server("-m", model, env=mock_machine(tmp_path, cpus=2.5, memory=64 * MIB))
"""

import re
from collections.abc import Mapping
from pathlib import Path

MIB = 1 << 20


def mock_machine(
    folder: Path,
    *,
    cpus: float | None = None,
    memory: int | None = None,
    nodes: Mapping[int, int] | None = None,
) -> dict[str, str]:
    """The environment for a cgroup with these limits, which nothing enforces, and a node for each CPU."""
    files = {
        "proc/self/cgroup": "0::/app",
        "proc/meminfo": "MemAvailable: 1000000000 kB",
        "sys/fs/cgroup/app/cpu.max": f"{round(cpus * 100000) if cpus else 'max'} 100000",
        "sys/fs/cgroup/app/memory.max": str(memory or "max"),
    }
    files |= {f"sys/devices/system/cpu/cpu{cpu}/node{node}": "" for cpu, node in (nodes or {}).items()}
    root = folder / "machine"
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    return {"SLUICE_HOST_ROOT": str(root)}


def memory_of(pid: int, field: str) -> int:
    """Bytes, by the field's name in /proc/PID/status: VmRSS, its peak VmHWM, RssAnon or VmLck."""
    (kibibytes,) = re.findall(rf"^{field}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)
    return int(kibibytes) * 1024


def cpu_ticks(pid: int) -> int:
    """Hundredths of a second that all its threads have run."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[11]) + int(fields[12])


def threads_of(pid: int) -> list[int]:
    return [int(task.name) for task in Path(f"/proc/{pid}/task").iterdir()]
