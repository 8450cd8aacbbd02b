// The product of a few rows of factors and one block of the cache: queries by keys, or weights by values.
//
// Halves are multiplied by floats. Codes are multiplied by 16-bit integers, exactly and two depths at a
// time, which takes half the multiplications. Each sum is one chain in order of depth, so its bits do not
// depend on the number of rows.
#pragma once

#include "kernels/attention.h"
#include "kernels/vector/isa.h"

namespace sluice::kernels {

// Pair i of a block's factors holds those for the depths i and i + kBlockPairs.
inline constexpr int kBlockPairs = kBlockSide / 2;

// Rounds whole blocks of factors to pairs of 16-bit integers, and returns what 1 stands for. `factors(i)`
// gives a vector of them, from the i-th on.
template <Isa V, typename Factors>
[[gnu::always_inline]] inline float round_to_pairs(int count, const Factors& factors, int32_t* pairs) {
  constexpr float kLeastRange = 1e-30F;  // keeps its inverse finite
  alignas(kCacheLine) float numbers[std::max(kCutTokens, kMaxHeadSize)];
  auto largest = splat<V>(kLeastRange);
  for (int block = 0; block < count; block += kBlockSide) {
    for (int i = 0; i < kBlockSide; i += V::kLanes) {
      const auto some = factors(block + i);
      store<V>(some, numbers + block + i);
      largest = V::max(largest, typename V::Floats(typename V::Ints(some) & INT32_MAX));
    }
  }
  const float range = max_of<V>(largest);
  for (int block = 0; block < count; block += kBlockSide) {
    const auto rounded = [&](int i) { return V::round(load<V>(numbers + block + i) * (INT16_MAX / range)); };
    for (int i = 0; i < kBlockPairs; i += V::kLanes) {
      const auto some = (rounded(i) & 0xFFFF) | rounded(i + kBlockPairs) << 16;
      std::memcpy(pairs + block / 2 + i, &some, sizeof(some));
    }
  }
  return range / INT16_MAX;
}

template <typename Block>
inline constexpr bool kCoded = !std::same_as<Block, HalfBlock>;

// A register tile of sums, for kRows rows by kLanes of a block's lanes. Scales are left to the caller.
template <Isa V, int kRows, typename Block>
class KvTile {
  // Few rows leave registers for all the lanes, and need that many sums to hide latency.
  static constexpr int kVectors = kRows <= 3 ? kBlockSide / V::kLanes : 2;

  using Vector = std::conditional_t<kCoded<Block>, typename V::Ints, typename V::Floats>;

 public:
  static constexpr int kLanes = kVectors * V::kLanes;

  explicit KvTile(int first_lane) : first_lane_(first_lane) {}

  // sums += factors(row)[depth] x block[depth, lane]. Meanwhile this tile's share of a block is fetched from
  // `ahead`, at an even pace.
  [[gnu::always_inline]] void accumulate(const auto& factors, const Block& block, const std::byte* ahead)
    requires(!kCoded<Block>)
  {
    constexpr int kStepBytes = kLanes * sizeof(Half);
    ahead += first_lane_ * kBlockSide * sizeof(Half);
#pragma GCC unroll 1
    for (int first = 0; first < kBlockSide; first += 2) {
      for (int i = 0; i < 2; ++i) {
        const int depth = first + i;
        if (i * kStepBytes % kCacheLine == 0) fetch(ahead + depth * kStepBytes);
        step([&](int row) { return splat<V>(factors(row)[depth]); },
             [&](int lane) { return V::load(block.numbers[depth] + lane); });
      }
    }
  }

  template <int kBits>
  [[gnu::always_inline]] void accumulate(const auto& factors, const CodedBlock<kBits>& block,
                                         const std::byte* ahead) {
    constexpr int kStepBytes = 2 * kLanes * kBits / 8;
    fetch(ahead + sizeof(block.words));
    ahead += first_lane_ * kBlockSide * kBits / 8;
#pragma GCC unroll 4
    for (int shift = 0; shift < kBlockPairs; shift += kBits) {
      // Unrolled, the compiler would make a tree of each chain of sums, and run out of registers.
#pragma GCC unroll 1
      for (int word = 0; word < kBits; ++word) {
        const int pair = shift + word;
        fetch(ahead + pair * kStepBytes);
        step([&](int row) { return splat_quad<V>(factors(row) + pair); },
             [&](int lane) { return code_pairs<kBits>(block.words[word] + lane, shift); });
      }
    }
  }

  // Calls `visit(row, lane, sums)` for each vector.
  [[gnu::always_inline]] void for_each(const auto& visit) const {
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
#pragma GCC unroll 8
      for (int row = 0; row < kRows; ++row)
        visit(row, first_lane_ + v * V::kLanes, __builtin_convertvector(sums_[row][v], typename V::Floats));
    }
  }

 private:
  // Into the second cache: the first is too small for a cut, and holds the factors.
  [[gnu::always_inline]] static void fetch(const std::byte* address) { __builtin_prefetch(address, 0, 2); }

  // One step in depth. Of factors and lines, whichever are fewer stay in registers while the others pass.
  [[gnu::always_inline]] void step(const auto& factor, const auto& line) {
    Vector kept[std::min(kRows, kVectors)];
    if constexpr (kRows < kVectors) {
      for (int row = 0; row < kRows; ++row) kept[row] = factor(row);
      for (int v = 0; v < kVectors; ++v) {
        for (int row = 0; row < kRows; ++row)
          add(kept[row], line(first_lane_ + v * V::kLanes), sums_[row][v]);
      }
    } else {
      for (int v = 0; v < kVectors; ++v) kept[v] = line(first_lane_ + v * V::kLanes);
      for (int row = 0; row < kRows; ++row) {
        for (int v = 0; v < kVectors; ++v) add(factor(row), kept[v], sums_[row][v]);
      }
    }
  }

  [[gnu::always_inline]] static void add(Vector factor, Vector line, Vector& sum) {
    if constexpr (kCoded<Block>) {
      sum = V::dot_pairs(sum, factor, line);
    } else {
      sum = V::multiply_add(factor, line, sum);
    }
  }

  // The code that starts at bit `shift` of each half of each word, widened to fill that half.
  template <int kBits>
  [[gnu::always_inline]] static Vector code_pairs(const uint32_t* words, int shift) {
    // NOLINTNEXTLINE(modernize-use-using): in an alias, GCC drops a size that depends on the template
    typedef int16_t Shorts __attribute__((vector_size(sizeof(Vector))));
    return Vector(Shorts(load_ints<V>(words)) << (16 - kBits - shift) >> (16 - kBits));
  }

  int first_lane_;
  Vector sums_[kRows][kVectors] = {};
};

}  // namespace sluice::kernels
