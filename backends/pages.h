// The unit in which keys and values are stored, shared and freed.
#pragma once

#include <cstdint>

namespace sluice {

// A page holds every layer's keys and values for this many consecutive positions of a sequence.
inline constexpr int kPageTokens = 32;

using PageId = int32_t;

constexpr int pages_for(int tokens) { return (tokens + kPageTokens - 1) / kPageTokens; }

}  // namespace sluice
