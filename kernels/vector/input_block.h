// How a coding's products are summed, and one block of one token's activations, quantised to suit.
#pragma once

#include <algorithm>
#include <bit>
#include <functional>

#include "kernels/kernels.h"
#include "kernels/vector/packed_codes.h"

namespace sluice::kernels {

// Most dot products take unsigned weights, so levels are raised by this much. To make up for it, a sum
// starts from minus that times the sum of its inputs. Raised levels of seven bits suit signed ones too.
template <Isa V>
constexpr int raise_for(const Coding& coding) {
  if (coding.highest_level() - coding.lowest_level() <= INT8_MAX) return -coding.lowest_level();
  return V::kSignedCodes ? 0 : 128;
}

// All that a tile knows of a coding: codings that agree in it share their tiles' code. A run of quads is
// added up in the instruction set's partial sums, and then scaled and added to a 32-bit total.
struct Sums {
  int weights;
  int groups;
  bool has_minimum;
  bool raised;
  int digits;  // two products of 8-bit numbers can overflow 16 bits, so there a level is two 4-bit digits
  int run_quads;

  constexpr int run_columns() const { return run_quads * 4; }
  constexpr int runs() const { return weights / run_columns(); }
  constexpr int minimum_pairs() const { return has_minimum ? std::max(groups / 2, 1) : 0; }

  template <typename Quads>
  constexpr Quads digit_of(Quads levels, int digit) const {
    return digits == 1 ? levels : levels >> digit * 4 & 0x0F0F0F0F;
  }
};

template <Isa V>
constexpr Sums sums_for(const Coding& coding) {
  const int digits = V::kPartialBits == 16 && raise_for<V>(coding) == 128 ? 2 : 1;
  // A partial sum may wrap on the way, so long as the true sum fits.
  const int largest = digits == 2 ? 15 : std::max(-coding.lowest_level(), coding.highest_level());
  int quads = stripe_quads(coding.group_count() == 0 ? coding.weights : coding.groups.weights);
  while (V::kPartialBits == 16 && quads * 2 * 127 * largest > INT16_MAX) quads /= 2;
  return {coding.weights, coding.group_count(), coding.has_minimum, raise_for<V>(coding) != 0, digits, quads};
}

// Returns the scale, by which the largest value is 127 or -127. The values stay in whole lanes: a vector
// load of bytes that were just stored in pieces would wait for every store before it to finish.
template <Isa V, int kCount>
float round_to_8_bits(const float* activations, int32_t (&values)[kCount]) {
  auto largest = splat<V>(kSmallestActivation);
  for (int i = 0; i < kCount; i += V::kLanes) {
    const auto some = load<V>(activations + i);
    largest = V::max(largest, V::max(some, -some));
  }
  const float range = max_of<V>(largest);
  for (int i = 0; i < kCount; i += V::kLanes) {
    store_ints<V>(V::round(load<V>(activations + i) * (127 / range)), values + i);
  }
  return range / 127;
}

template <Isa V, Sums kSums>
struct InputBlock {
  static_assert(!kSums.raised || !kSums.has_minimum, "`offsets` serves one or the other");

  int8_t values[kSums.weights];
  float scale;
  // With raised levels, the partial sum that each run starts from. With minimums, the groups' 16-bit
  // sums, in pairs.
  int32_t offsets[kSums.has_minimum ? kSums.minimum_pairs() : kSums.runs()];

  void quantize(const float* activations, int raise) {
    int32_t rounded[kSums.weights];
    scale = round_to_8_bits<V>(activations, rounded);
    for (int i = 0; i < kSums.weights; i += V::kLanes) V::store(load_ints<V>(rounded + i), values + i);
    if constexpr (kSums.has_minimum) {
      sum_groups(rounded);
    } else {
      start_runs(rounded, kSums.digit_of(raise, kSums.digits - 1));
    }
  }

 private:
  // Each lane's sum over `columns` values.
  static typename V::Ints lane_sums(const int32_t* rounded, int columns) {
    typename V::Ints sums{};
    for (int i = 0; i < columns; i += V::kLanes) sums += load_ints<V>(rounded + i);
    return sums;
  }

  void sum_groups(const int32_t* rounded) {
    constexpr int kColumns = kSums.weights / std::max(kSums.groups, 1);
    std::ranges::fill(offsets, 0);
    for (int group = 0; group < kSums.weights / kColumns; ++group) {
      const auto sums = lane_sums(rounded + group * kColumns, kColumns);
      offsets[group / 2] |= (reduce<V>(sums, std::plus()) & 0xFFFF) << group % 2 * 16;
    }
  }

  void start_runs(const int32_t* rounded, int raise) {
    static_assert(kSums.run_columns() % V::kLanes == 0);
    const auto in_front = lane_numbers<V>() % 4 < 2;
    for (int run = 0; run < kSums.runs(); ++run) {
      const auto starts = lane_sums(rounded + run * kSums.run_columns(), kSums.run_columns()) * -raise;
      offsets[run] =
          V::partial(reduce<V>(starts & in_front, std::plus()), reduce<V>(starts & ~in_front, std::plus()));
    }
  }
};

}  // namespace sluice::kernels
