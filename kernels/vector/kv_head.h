// One token's head on its way into or out of the cache: padded, turned and quantised.
#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/attention.h"
#include "kernels/vector/isa.h"

namespace sluice::kernels {

template <Isa V>
class KvHead {
 public:
  // Takes `size` numbers, and turns each `turn` of them together.
  KvHead(const float* numbers, int size, int turn)
      : size_((size + kBlockSide - 1) / kBlockSide * kBlockSide) {
    int done = 0;
    for (; done + kBlockSide <= size; done += kBlockSide) {
      for (int i = 0; i < kBlockSide; i += V::kLanes)
        store<V>(load<V>(numbers + done + i), numbers_ + done + i);
    }
    for (; done < size || done % kBlockSide != 0; ++done) numbers_[done] = done < size ? numbers[done] : 0;
    if (turn > 1) hadamard(turn);
  }

  typename V::Floats at(int element) const { return load<V>(numbers_ + element); }

  void scale_into(float factor, int size, float* to) const {
    for (int i = 0; i < size; ++i) to[i] = numbers_[i] * factor;
  }

  [[gnu::flatten]] static void cache(const HeadLayout& layout, const float* key, const float* value,
                                     int token, std::byte* head) {
    KvHead(key, layout.head_size, layout.key_turn()).template write<true>(layout.types.keys, token, head);
    KvHead(value, layout.head_size, layout.value_turn())
        .template write<false>(layout.types.values, token, head + layout.key_bytes());
  }

 private:
  // Sums and differences of the numbers 1 apart, then 2 apart, and so on: first within vectors.
  void hadamard(int turn) {
    const float scale = 1 / std::sqrt(static_cast<float>(turn));
    for (int i = 0; i < size_; i += V::kLanes) {
      auto some = at(i) * scale;
#pragma GCC unroll 4
      for (int distance = 1; distance < V::kLanes; distance *= 2) {
        typename V::Floats partners{};
        for (int lane = 0; lane < V::kLanes; ++lane) partners[lane] = some[lane ^ distance];
        some = partners + ((lane_numbers<V>() & distance) == 0 ? some : -some);
      }
      store<V>(some, numbers_ + i);
    }
    for (int distance = V::kLanes; distance < turn; distance *= 2) {
      for (int i = 0; i < size_; i += V::kLanes) {
        if ((i & distance) != 0) continue;
        const auto low = at(i);
        const auto high = at(i + distance);
        store<V>(low + high, numbers_ + i);
        store<V>(low - high, numbers_ + i + distance);
      }
    }
  }

  static auto clamp(typename V::Floats some, float lowest, float highest) {
    return V::max(V::min(some, splat<V>(highest)), splat<V>(lowest));
  }

  auto finite(int element) const { return clamp(at(element), -Half::kMax, Half::kMax); }

  template <bool kIsKey>
  void write(KvType type, int token, std::byte* blocks) const {
    with_block_of(type, [&]<typename Block>(std::type_identity<Block>) {
      for (int first = 0; first < size_; first += kBlockSide)
        write_block<kIsKey>(first, token, reinterpret_cast<Block*>(blocks)[first / kBlockSide]);
    });
  }

  template <bool kIsKey>
  void write_block(int first, int token, HalfBlock& block) const {
    Half halves[kBlockSide];
    for (int i = 0; i < kBlockSide; i += V::kLanes) V::store(finite(first + i), halves + i);
    for (int i = 0; i < kBlockSide; ++i) block.numbers[kIsKey ? i : token][kIsKey ? token : i] = halves[i];
  }

  template <bool kIsKey, typename Block>
  void write_block(int first, int token, Block& block) const {
    typename V::Floats highest{};
    typename V::Floats lowest{};
    for (int i = 0; i < kBlockSide; i += V::kLanes) {
      highest = V::max(highest, finite(first + i));
      lowest = V::min(lowest, finite(first + i));
    }
    block.scales[token] = Block::scale_for(-max_of<V>(-lowest), max_of<V>(highest));
    const float scale = block.scales[token];
    const float inverse = scale == 0 ? 0 : 1 / scale;
    int32_t codes[kBlockSide];
    for (int i = 0; i < kBlockSide; i += V::kLanes) {
      const auto some = V::round(clamp(finite(first + i) * inverse, Block::kLowestCode, Block::kHighestCode));
      std::memcpy(codes + i, &some, sizeof(some));
    }
    if constexpr (kIsKey) {
#pragma GCC unroll 32
      for (int i = 0; i < kBlockSide; ++i) block.set_code(i, token, codes[i]);
    } else {
      for (int i = 0; i < kBlockSide; ++i) block.set_code(token, i, codes[i]);
    }
  }

  int size_;  // with the padding
  alignas(kCacheLine) float numbers_[kMaxHeadSize];
};

}  // namespace sluice::kernels
