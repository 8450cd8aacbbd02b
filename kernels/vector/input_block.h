// One block of one token's activations, quantised to 8 bits for weights of a given coding.
#pragma once

#include <algorithm>

#include "kernels/kernels.h"
#include "kernels/vector/packed_block.h"

namespace sluice::kernels {

// Two 8-bit products can overflow 16 bits, so there such a code goes in as two 4-bit digits.
template <Isa V, int kBits>
inline constexpr int kDigits = V::kPartialBits == 16 && kBits == 8 ? 2 : 1;

// How products of codes and inputs are summed without overflow. A run of quads is added up in the
// instruction set's partial sums, and then scaled and added to a 32-bit total.
template <Isa V, Coding kCoding>
struct Runs {
  static constexpr int kDigitCount = kDigits<V, kCoding.bits>;
  static constexpr int kDigitBits = kCoding.bits / kDigitCount;
  static constexpr int kBias = kCoding.bias >> (kCoding.bits - kDigitBits);  // of the top digit

  // A partial sum starts from -bias * the run's inputs. It may wrap on the way, so long as the
  // true sum, of products of (code - bias), fits.
  static constexpr int kLargestCode = std::max(kBias, (1 << kDigitBits) - 1 - kBias);
  static constexpr unsigned kQuadsThatFit =
      V::kPartialBits == 16 ? INT16_MAX / (2 * 127 * kLargestCode) : kStripeQuads;

  static constexpr int kQuads =
      std::min<int>(std::bit_floor(kQuadsThatFit), (kCoding.group == 0 ? kStripeColumns : kCoding.group) / 4);
  static constexpr int kColumns = kQuads * 4;
  static constexpr int kCount = kCoding.weights / kColumns;
};

template <Isa V, Coding kCoding>
struct InputBlock {
  using Run = Runs<V, kCoding>;
  static_assert(kCoding.bias == 0 || !kCoding.has_minimum, "`offsets` serves one or the other");

  int8_t values[kCoding.weights];
  float scale;
  // With a bias, the partial sum that each run starts from. With minimums, the groups' 16-bit sums,
  // paired as a quad of minimums is split: (0, 2), (1, 3), (4, 6) and so on.
  int32_t offsets[kCoding.has_minimum ? kCoding.groups() / 2 : Run::kCount];

  void quantize(const float* activations) {
    auto largest = splat<V>(kSmallestActivation);
    for (int i = 0; i < kCoding.weights; i += V::kLanes) {
      const auto some = load<V>(activations + i);
      largest = V::max(largest, V::max(some, -some));
    }
    const float range = max_of<V>(largest);
    scale = range / 127;
    for (int i = 0; i < kCoding.weights; i += V::kLanes) {
      V::store(V::round(load<V>(activations + i) * (127 / range)), values + i);
    }
    if constexpr (kCoding.has_minimum) {
      sum_groups();
    } else {
      start_runs();
    }
  }

 private:
  void sum_groups() {
    int sums[kCoding.groups()] = {};
    for (int group = 0; group < kCoding.groups(); ++group) {
      for (int i = 0; i < kCoding.group; ++i) sums[group] += values[group * kCoding.group + i];
    }
    for (int pair = 0; pair < kCoding.groups() / 2; ++pair) {
      const int group = pair / 2 * 4 + pair % 2;
      offsets[pair] = (sums[group] & 0xFFFF) | sums[group + 2] << 16;
    }
  }

  void start_runs() {
    for (int run = 0; run < Run::kCount; ++run) {
      int front = 0;
      int back = 0;
      for (int i = run * Run::kColumns; i < (run + 1) * Run::kColumns; i += 4) {
        front += values[i] + values[i + 1];
        back += values[i + 2] + values[i + 3];
      }
      offsets[run] = V::partial(-Run::kBias * front, -Run::kBias * back);
    }
  }
};

}  // namespace sluice::kernels
