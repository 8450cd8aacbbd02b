// What this process may use of the machine, within its affinity mask and its cgroup (version 1 or 2).
// `root` is the folder that holds `proc` and `sys`.
#pragma once

#include <cstddef>
#include <filesystem>

namespace sluice {

// Physical cores, or the CPU quota rounded down if that is less. At least 1.
int usable_cores(const std::filesystem::path& root = "/");

// Bytes that could be allocated now without swapping or passing the cgroup's limit.
size_t available_memory(const std::filesystem::path& root = "/");

}  // namespace sluice
