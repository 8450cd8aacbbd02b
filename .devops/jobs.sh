#!/usr/bin/env bash
# Prints how many compilers may run at once: one a core, as far as free memory allows.
set -euo pipefail

bytes_per_job=$((1500 * 1024 * 1024))
bytes=$(($(awk '/^MemAvailable:/ { print $2 }' /proc/meminfo) * 1024))
# A container sees the host's memory, but may use only its own limit.
for file in /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes; do
  limit=$(cat $file 2>/dev/null || true)
  if [[ $limit =~ ^[0-9]+$ ]] && ((limit < bytes)); then bytes=$limit; fi
done

jobs=$((bytes / bytes_per_job))
cores=$(nproc)
echo $((jobs < 1 ? 1 : jobs < cores ? jobs : cores))
