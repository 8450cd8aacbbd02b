// The unit in which keys and values are stored, shared and freed: kPageTokens positions of every layer.
#pragma once

#include <cstdint>

#include "kernels/kv_types.h"

namespace sluice {

using PageId = int32_t;

constexpr int pages_for(int tokens) { return (tokens + kPageTokens - 1) / kPageTokens; }

}  // namespace sluice
