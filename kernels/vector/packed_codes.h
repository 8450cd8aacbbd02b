// The three ways in which a block's codes are kept for the rows of a panel, each in the file's own size.
//
// A line holds 32 bits from each row, so a vector load gives the same columns of many rows. Each class has
//   put(row, codes)    to be called once for a row, on zeroed memory, and
//   for_each(visit)    which calls visit(stripe, quad, vector, codes), with a byte to a code.
#pragma once

#include "kernels/formats/coding.h"
#include "kernels/vector/bit_record.h"

namespace sluice::kernels {

// Codes are multiplied a stripe of columns at a time: this many, unless a block has fewer.
inline constexpr int kStripeColumns = 32;

constexpr int stripe_quads(int weights) { return std::min(weights, kStripeColumns) / 4; }
constexpr int stripe_count(int weights) { return weights / 4 / stripe_quads(weights); }

// A code is cut into planes of 8, 4, 2 and 1 bits, widest lowest. A plane has as many quads to a line as fit.
template <Isa V, const Coding& kCoding>
class PlaneCodes {
 public:
  void put(int row, const PlainCodes<kCoding>& codes) {
    for (int stripe = 0; stripe < kStripes; ++stripe) {
      uint32_t quads[kQuads];
      std::memcpy(quads, &codes[stripe * kQuads * 4], sizeof(quads));
#pragma GCC unroll 8
      for (int quad = 0; quad < kQuads; ++quad) {
        for_each_plane(quad, [&](int line, int shift, int code_shift, uint32_t mask) {
          lines_[stripe][line][row] |= (quads[quad] & mask) >> code_shift << shift;
        });
      }
    }
  }

  typename V::Ints quads(int stripe, int quad, int vector) const {
    Lanes<V, uint32_t> codes{};
    for_each_plane(quad, [&](int line, int shift, int code_shift, uint32_t mask) {
      const auto bits = Lanes<V, uint32_t>(load_ints<V>(&lines_[stripe][line][vector * V::kLanes]));
      codes |= (shift < code_shift ? bits << (code_shift - shift) : bits >> (shift - code_shift)) & mask;
    });
    return typename V::Ints(codes);
  }

  template <typename Visit>
  void for_each(const Visit& visit) const {
#pragma GCC unroll 1
    for (int stripe = 0; stripe < kStripes; ++stripe) {
#pragma GCC unroll 8
      for (int quad = 0; quad < kQuads; ++quad) {
        for (int v = 0; v < kPanelVectors; ++v) visit(stripe, quad, v, quads(stripe, quad, v));
      }
    }
  }

 private:
  static constexpr int kQuads = stripe_quads(kCoding.weights);
  static constexpr int kStripes = stripe_count(kCoding.weights);

  // Gives the plane's line, its place in that line's bytes, its place in a code, and its bits in a quad.
  template <typename Visit>
  static void for_each_plane(int quad, const Visit& visit) {
#pragma GCC unroll 4
    for (int width = 8; width > 0; width /= 2) {
      if ((kCoding.bits & width) == 0) continue;
      const int below = kCoding.bits & -2 * width;
      visit((below * kQuads + quad * width) / 8, quad * width % 8, below,
            ((1U << width) - 1) * 0x01010101 << below);
    }
  }

  uint32_t lines_[kStripes][kQuads * kCoding.bits / 8][kPanelRows<V>];
};

// A byte is a fraction of 256 whose five digits in base three belong to five quads. It is kept less 128,
// since signed bytes are the quicker to compare.
template <Isa V, const Coding& kCoding>
class TernaryCodes {
 public:
  void put(int row, const PlainCodes<kCoding>& codes) {
    for (int line = 0; line < kLines; ++line) {
      for (int byte = 0; byte < 4; ++byte) {
        int value = 0;
        for (int quad = line * 5; quad < line * 5 + 5; ++quad) {
          value = value * 3 + (quad < kQuads ? codes[quad * 4 + byte] : 0);
        }
        lines_[line][row][byte] = static_cast<int8_t>((value * 256 + 242) / 243 - 128);
      }
    }
  }

  template <typename Visit>
  void for_each(const Visit& visit) const {
#pragma GCC unroll 2
    for (int v = 0; v < kPanelVectors; ++v) {
      Lanes<V, uint8_t> fractions{};
#pragma GCC unroll 64
      for (int quad = 0; quad < kQuads; ++quad) {
        fractions = quad % 5 == 0 ? Lanes<V, uint8_t>(load_ints<V>(lines_[quad / 5][v * V::kLanes]))
                                  : fractions + fractions + fractions;
        const auto centred = Lanes<V, int8_t>(fractions);
        visit(quad / 8, quad % 8, v, typename V::Ints(2 + (centred < -42) + (centred < 43)));
      }
    }
  }

 private:
  static constexpr int kQuads = kCoding.weights / 4;
  static constexpr int kLines = (kQuads + 4) / 5;

  int8_t lines_[kLines][kPanelRows<V>][4];
};

// Indexes into the codebook, then each stripe's signs. An entry has a nibble for each of eight columns,
// and bit j of that nibble in the stripe's signs belongs to the stripe's entry j.
template <Isa V, const Coding& kCoding>
class CodebookCodes {
 public:
  void put(int row, const Picks<kCoding>& picks) {
#pragma GCC unroll 64
    for (int i = 0; i < kIndexes; ++i)
      record_.put(row, i * kBook.index_bits, kBook.index_bits, picks.indexes[i]);
#pragma GCC unroll 8
    for (int stripe = 0; stripe < kStripes; ++stripe) {
      uint32_t signs = 0;
      for (int j = 0; j < 4; ++j) signs |= spread(picks.signs[stripe * 4 + j]) << j;
      record_.put(row, signs_offset(stripe), kBook.sign_bits, signs);
    }
  }

  template <typename Visit>
  void for_each(const Visit& visit) const {
#pragma GCC unroll 1
    for (int v = 0; v < kPanelVectors; ++v) {
      alignas(kCacheLine) int32_t indexes[kIndexes][V::kLanes];
      Ints signs[kStripes];
#pragma GCC unroll 64
      for (int i = 0; i < kIndexes; ++i) {
        store_ints<V>(record_.field(i * kBook.index_bits, kBook.index_bits, v), indexes[i]);
      }
#pragma GCC unroll 8
      for (int stripe = 0; stripe < kStripes; ++stripe) {
        signs[stripe] = all_signs(record_.field(signs_offset(stripe), kBook.sign_bits, v));
      }
#pragma GCC unroll 1
      for (int stripe = 0; stripe < kStripes; ++stripe) {
#pragma GCC unroll 4
        for (int j = 0; j < 4; ++j) {
          const Ints nibbles = entries(indexes, stripe * 4 + j) | (signs[stripe] << (3 - j) & ~0x77777777);
          visit(stripe, 2 * j, v, nibbles & 0x0F0F0F0F);
          visit(stripe, 2 * j + 1, v, nibbles >> 4 & 0x0F0F0F0F);
        }
      }
    }
  }

 private:
  using Ints = typename V::Ints;

  static constexpr Codebook kBook = kCoding.codebook;
  static constexpr int kIndexes = kCoding.weights / kBook.entry_weights;
  static constexpr int kStripes = stripe_count(kCoding.weights);

  static constexpr int signs_offset(int stripe) {
    return kIndexes * kBook.index_bits + stripe * kBook.sign_bits;
  }

  // Moves each of eight columns' bit to the foot of that column's nibble.
  static uint32_t spread(uint32_t bits) {
    const auto to_bytes = [](uint32_t four) { return four * 0x00204081 & 0x01010101; };
    return to_bytes(bits & 0x0F) | to_bytes(bits >> 4) << 4;
  }

  static Ints all_signs(Ints stored) {
    if constexpr (kBook.sign_bits == 32) return stored;
    if constexpr (kBook.sign_bits == 1) return -stored;
    // Each nibble becomes the sum, without carry, of itself and those below it.
    Ints sums = stored ^ stored << 4;
    sums ^= sums << 8;
    sums ^= sums << 16;
    return kBook.sign_bits == 4 ? sums : stored | (sums & ~0x0FFFFFFF);
  }

  static Ints entries(const int32_t (*indexes)[V::kLanes], int line) {
    if constexpr (kBook.entry_weights == 8) return V::gather(kBook.entries, indexes[line]);
    return V::gather(kBook.entries, indexes[2 * line]) | V::gather(kBook.entries, indexes[2 * line + 1]) << 4;
  }

  BitRecord<V, kIndexes * kBook.index_bits + kStripes * kBook.sign_bits> record_;
};

template <Isa V, const Coding& kCoding>
using PackedCodes =
    std::conditional_t<kCoding.has_codebook(), CodebookCodes<V, kCoding>,
                       std::conditional_t<kCoding.ternary, TernaryCodes<V, kCoding>, PlaneCodes<V, kCoding>>>;

}  // namespace sluice::kernels
