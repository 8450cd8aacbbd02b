// One block of quantised weights for each row of a panel, interleaved, in the file's own size.
//
// A line holds one quad from each row, so a vector load gives the same four columns of many rows.
// Codes narrower than a byte share lines: first their low nibbles, two quads to a line, and then
// whatever bits are left, as many quads to a line as fit.
#pragma once

#include "kernels/blocks.h"
#include "kernels/vector/isa.h"

namespace sluice::kernels {

// kQuads quads of kBits-bit values, for each row of a panel.
template <Isa V, int kBits, int kQuads>
class BitPlanes {
 public:
  // Call once for a row, on zeroed memory.
  void put(int row, const void* values) {
    int32_t quads[kQuads];
    std::memcpy(quads, values, sizeof(quads));
    for (int quad = 0; quad < kQuads; ++quad) {
      if constexpr (kBits == 8) {
        lines_[quad][row] = quads[quad];
      } else {
        lines_[quad / 2][row] |= (quads[quad] & kNibbles) << quad % 2 * 4;
        if constexpr (kTopBits > 0)
          lines_[top_line(quad)][row] |= (quads[quad] & kTops) >> 4 << top_shift(quad);
      }
    }
  }

  void get(int row, void* values) const {
    int32_t quads[kQuads];
    for (int quad = 0; quad < kQuads; ++quad)
      quads[quad] = extract(quad, [&](int line) { return lines_[line][row]; });
    std::memcpy(values, quads, sizeof(quads));
  }

  // One quad of each row in one of the panel's vectors, a byte to a value.
  typename V::Ints quads(int quad, int vector) const {
    return extract(quad, [&](int line) { return load_ints<V>(&lines_[line][vector * V::kLanes]); });
  }

 private:
  static constexpr int kTopBits = kBits - 4;
  static constexpr int32_t kNibbles = 0x0F0F0F0F;
  static constexpr int32_t kTops = kBits == 8 ? 0 : ((1 << kTopBits) - 1) * 0x10101010;

  static constexpr int top_line(int quad) { return kQuads / 2 + quad * kTopBits / 8; }
  static constexpr int top_shift(int quad) { return quad * kTopBits % 8; }

  template <typename Read>
  static auto extract(int quad, const Read& read) {
    if constexpr (kBits == 8) {
      return read(quad);
    } else {
      auto values = read(quad / 2) >> quad % 2 * 4 & kNibbles;
      if constexpr (kTopBits > 0) {
        const auto tops = read(top_line(quad));
        const int shift = top_shift(quad);
        values |= (shift < 4 ? tops << (4 - shift) : tops >> (shift - 4)) & kTops;
      }
      return values;
    }
  }

  int32_t lines_[kQuads * kBits / 8][kPanelRows<V>];
};

// Codes are packed, and multiplied, in stripes of 32 columns.
inline constexpr int kStripeColumns = 32;
inline constexpr int kStripeQuads = kStripeColumns / 4;

template <Isa V, int kBits>
using Stripe = BitPlanes<V, kBits, kStripeQuads>;

template <Isa V, Coding kCoding>
struct PackedBlock {
  static constexpr int kStripes = kCoding.weights / kStripeColumns;
  static constexpr bool kHasFactors = kCoding.factors() > 0;

  struct NoFactors {};
  using Factors =
      std::conditional_t<kHasFactors, BitPlanes<V, kCoding.factor_bits, kCoding.factors() / 4>, NoFactors>;

  Half scales[kCoding.has_minimum ? 2 : 1][kPanelRows<V>];  // the codes', then the minimums'
  [[no_unique_address]] Factors factors;
  Stripe<V, kCoding.bits> stripes[kStripes];

  void put(int row, const Unpacked<kCoding>& block) {
    scales[0][row] = block.scale;
    if constexpr (kCoding.has_minimum) scales[1][row] = block.minimum_scale;
    if constexpr (kHasFactors) factors.put(row, block.factors.data());
    for (int i = 0; i < kStripes; ++i) stripes[i].put(row, &block.codes[i * kStripeColumns]);
  }

  void get(int row, Unpacked<kCoding>& block) const {
    block.scale = scales[0][row];
    if constexpr (kCoding.has_minimum) block.minimum_scale = scales[1][row];
    if constexpr (kHasFactors) factors.get(row, block.factors.data());
    for (int i = 0; i < kStripes; ++i) stripes[i].get(row, &block.codes[i * kStripeColumns]);
  }
};

}  // namespace sluice::kernels
