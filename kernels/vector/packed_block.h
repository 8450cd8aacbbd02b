// One block of quantised weights for each row of a panel, and how it becomes what a tile multiplies.
#pragma once

#include "kernels/vector/integer_tile.h"
#include "kernels/vector/packed_codes.h"

namespace sluice::kernels {

template <Isa V, const Coding& kCoding>
class PackedBlock {
 public:
  static constexpr Sums kSums = sums_for<V>(kCoding);

  // Whether one quad is cheap to get at without the rest of the block.
  static constexpr bool kRandomAccess = std::same_as<PackedCodes<V, kCoding>, PlaneCodes<V, kCoding>>;

  // Call once for a row, on zeroed memory.
  void put(int row, const Unpacked<kCoding>& block) {
    scales_[0][row] = block.scale;
    if constexpr (kCoding.has_minimum) scales_[1][row] = block.minimum_scale;
    if constexpr (kGroups > 0) {
#pragma GCC unroll 32
      for (int i = 0; i < kFactors; ++i) factors_.put(row, i * kFactorBits, kFactorBits, block.factors[i]);
    }
    codes_.put(row, block.codes);
  }

  void dequantize(int row, float* weights) const {
    const int vector = row / V::kLanes;
    const int lane = row % V::kLanes;
    Unpacked<kCoding, PlainCodes<kCoding>> block{};
    block.scale = scales_[0][row];
    if constexpr (kCoding.has_minimum) block.minimum_scale = scales_[1][row];
    if constexpr (kGroups > 0) {
      for (int i = 0; i < kFactors; ++i) block.factors[i] = factor(i, vector)[lane];
    }
    codes_.for_each([&](int stripe, int quad, int v, Ints codes) {
      const int32_t four = codes[lane];
      if (v == vector) std::memcpy(&block.codes[stripe * kStripeColumns + quad * 4], &four, 4);
    });
    block.dequantize(weights);
  }

  void widen(BlockScales<V, kSums>& scales) const {
#pragma GCC unroll 2
    for (int v = 0; v < kPanelVectors; ++v) {
      scales.scale[v] = load_scales(&scales_[0][v * V::kLanes]) * kCoding.unit;
      if constexpr (kCoding.has_minimum) scales.minimum_scale[v] = -load_scales(&scales_[1][v * V::kLanes]);
      if constexpr (kGroups > 0) widen_factors(scales, v);
    }
  }

  // One digit of one quad of codes, for each row of a vector.
  typename V::Ints digits(int stripe, int digit, int quad, int vector) const {
    return digit_of(codes_.quads(stripe, quad, vector), digit);
  }

  // These call `visit(stripe, quad, vector, levels)`, with a byte to a level.
  template <typename Visit>
  void for_each_raised(const Visit& visit) const {
    static_assert(kSums.digits == 1);
    codes_.for_each(
        [&](int stripe, int quad, int v, Ints codes) { visit(stripe, quad, v, digit_of(codes, 0)); });
  }

  template <typename Visit>
  void for_each_signed(const Visit& visit) const {
    static_assert(kCoding.has_levels() || kCoding.bias == 128);
    static constexpr auto kLevels = std::bit_cast<std::array<uint8_t, 16>>(kCoding.levels);
    codes_.for_each([&](int stripe, int quad, int v, Ints codes) {
      visit(stripe, quad, v, kCoding.bias == 128 ? codes ^ ~0x7F7F7F7F : V::lookup(kLevels.data(), codes));
    });
  }

 private:
  using Ints = typename V::Ints;
  using BlockScale = Scale<kCoding.scale_type>;

  static constexpr int kGroups = kCoding.group_count();
  static constexpr int kFactors = kCoding.factor_count();
  static constexpr int kFactorBits = kCoding.groups.bits;

  // Each digit of each code's raised level.
  static constexpr auto kDigitTables = [] {
    std::array<std::array<uint8_t, 16>, kSums.digits> tables{};
    for (int code = 0; code < 16; ++code) {
      const int raised = kCoding.levels[code] + raise_for<V>(kCoding);
      for (int digit = 0; digit < kSums.digits; ++digit) tables[digit][code] = kSums.digit_of(raised, digit);
    }
    return tables;
  }();

  static Ints digit_of(Ints codes, int digit) {
    if constexpr (kCoding.has_levels()) return V::lookup(kDigitTables[digit].data(), codes);
    if constexpr (V::kSignedCodes && kCoding.bits == 8)
      return codes ^ ~0x7F7F7F7F;  // takes away the bias of 128
    return kSums.digit_of(codes, digit);
  }

  static typename V::Floats load_scales(const BlockScale* scales) {
    if constexpr (std::same_as<BlockScale, Half>) {
      return V::load(scales);
    } else {
      decltype(scales->widen()) wide[V::kLanes];
      for (int lane = 0; lane < V::kLanes; ++lane) wide[lane] = scales[lane].widen();
      return V::load(wide);
    }
  }

  Ints factor(int index, int vector) const {
    return factors_.field(index * kFactorBits, kFactorBits, vector);
  }

  void widen_factors(BlockScales<V, kSums>& scales, int v) const {
#pragma GCC unroll 16
    for (int group = 0; group < kGroups; ++group) {
      const Ints scale = kCoding.groups.scale(factor(group, v));
      for (int digit = 0; digit < kSums.digits; ++digit) {
        scales.multipliers[group][digit][v] = V::multiplier(scale << digit * 4);
      }
      if (kCoding.has_minimum && group % 2 == 0) {
        scales.minimum_pairs[group / 2][v] = factor(kGroups + group, v) | factor(kGroups + group + 1, v)
                                                                              << 16;
      }
    }
  }

  PackedCodes<V, kCoding> codes_;
  BlockScale scales_[kCoding.has_minimum ? 2 : 1][kPanelRows<V>];  // the codes', then the minimums'
  [[no_unique_address]] BitRecord<V, kFactors * kFactorBits> factors_;
};

}  // namespace sluice::kernels
