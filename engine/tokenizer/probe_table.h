// A hash table of fixed capacity in one array, so that a look-up costs one cache miss and filling it costs no
// allocations. A Slot is small, says whether it is empty(), and starts so.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace sluice {

template <typename Slot>
class ProbeTable {
 public:
  // At most half full, which keeps probes short and leaves an empty slot to end each one.
  explicit ProbeTable(size_t capacity)
      : slots_(std::bit_ceil((2 * capacity) + 2)), shift_(64 - std::countr_zero(slots_.size())) {}

  // The slot that `matches` accepts, or else an empty one.
  const Slot& find(uint64_t hash, const auto& matches) const { return slots_[probe(hash, matches)]; }

  void insert(uint64_t hash, const Slot& slot) {
    slots_[probe(hash, [](const Slot& /*other*/) { return false; })] = slot;
  }

 private:
  size_t probe(uint64_t hash, const auto& matches) const {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;  // spreads any hash over the top bits
    size_t index = (hash * kGoldenRatio) >> shift_;
    while (!slots_[index].empty() && !matches(slots_[index])) index = (index + 1) & (slots_.size() - 1);
    return index;
  }

  std::vector<Slot> slots_;
  int shift_;
};

}  // namespace sluice
