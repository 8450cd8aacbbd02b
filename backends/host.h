// What this process may use of the machine, within its affinity mask and its cgroup.
#pragma once

#include <cstddef>

namespace sluice {

// Physical cores, at least 1.
int usable_cores();

// Bytes that could be allocated now without swapping or passing the cgroup's limit.
size_t available_memory();

}  // namespace sluice
