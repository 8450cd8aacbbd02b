// How a coding's products are summed, and one block of one token's activations, quantised to suit.
#pragma once

#include <algorithm>
#include <bit>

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

// Returns the scale, by which the largest value is 127 or -127.
template <Isa V, int kCount>
float round_to_bytes(const float* activations, int8_t (&values)[kCount]) {
  auto largest = splat<V>(kSmallestActivation);
  for (int i = 0; i < kCount; i += V::kLanes) {
    const auto some = load<V>(activations + i);
    largest = V::max(largest, V::max(some, -some));
  }
  const float range = max_of<V>(largest);
  for (int i = 0; i < kCount; i += V::kLanes)
    V::store(V::round(load<V>(activations + i) * (127 / range)), values + i);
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
    scale = round_to_bytes<V>(activations, values);
    if constexpr (kSums.has_minimum) {
      sum_groups();
    } else {
      start_runs(kSums.digit_of(raise, kSums.digits - 1));
    }
  }

 private:
  void sum_groups() {
    constexpr int kColumns = kSums.weights / std::max(kSums.groups, 1);
    int16_t sums[2 * kSums.minimum_pairs()] = {};
    for (int group = 0; group < kSums.weights / kColumns; ++group) {
      for (int i = 0; i < kColumns; ++i) sums[group] += values[group * kColumns + i];
    }
    std::memcpy(offsets, sums, sizeof(offsets));
  }

  void start_runs(int raise) {
    for (int run = 0; run < kSums.runs(); ++run) {
      int front = 0;
      int back = 0;
      for (int i = run * kSums.run_columns(); i < (run + 1) * kSums.run_columns(); i += 4) {
        front += values[i] + values[i + 1];
        back += values[i + 2] + values[i + 3];
      }
      offsets[run] = V::partial(-raise * front, -raise * back);
    }
  }
};

}  // namespace sluice::kernels
