// A run of bits for each row of a panel, interleaved so that a vector load gives many rows' fields.
#pragma once

#include "kernels/vector/isa.h"

namespace sluice::kernels {

// Whole 32-bit words come first, a line of rows for each, and then what is left, a byte at a time.
template <Isa V, int kBits>
class BitRecord {
 public:
  // Call once for a field, on zeroed memory.
  void put(int row, int offset, int bits, uint32_t value) {
    const uint64_t field = (value & ((uint64_t{1} << bits) - 1)) << offset % 32;
    for (int byte = offset / 8; byte <= (offset + bits - 1) / 8; ++byte) {
      const int place = byte < kWords * 4 ? (byte / 4 * kRows + row) * 4 + byte % 4 : byte * kRows + row;
      bytes_[place] |= field >> (byte - offset / 32 * 4) * 8;
    }
  }

  // The field of each row in one of the panel's vectors. Quick if `offset` is a constant.
  typename V::Ints field(int offset, int bits, int vector) const {
    const int shift = offset % 32;
    auto values = word(offset / 32, vector) >> shift;
    if (shift + bits > 32) values |= word(offset / 32 + 1, vector) << (32 - shift);
    if (shift + bits != 32) values &= ~0U >> (32 - bits);
    return typename V::Ints(values);
  }

 private:
  static_assert(kBits % 8 == 0);
  static constexpr int kRows = kPanelRows<V>;
  static constexpr int kWords = kBits / 32;

  Lanes<V, uint32_t> word(int index, int vector) const {
    if (index < kWords)
      return Lanes<V, uint32_t>(load_ints<V>(&bytes_[(index * kRows + vector * V::kLanes) * 4]));
    Lanes<V, uint32_t> values{};
    for (int byte = kWords * 4; byte < kBits / 8; ++byte) {
      values |= Lanes<V, uint32_t>(V::load(&bytes_[byte * kRows + vector * V::kLanes])) << byte % 4 * 8;
    }
    return values;
  }

  uint8_t bytes_[kBits / 8 * kRows];
};

template <Isa V>
class BitRecord<V, 0> {};

}  // namespace sluice::kernels
