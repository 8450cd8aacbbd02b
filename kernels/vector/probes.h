// Loops that do one kind of work and nothing else, to find the machine's limits.
#pragma once

#include "kernels/kernels.h"
#include "kernels/vector/isa.h"

namespace sluice::kernels {

template <Isa V>
class VectorProbes {
  static constexpr int kChains = kTileTokens * kPanelVectors;

  // Hides a value from the optimiser, which must then compute it, and cannot know it afterwards.
  template <typename Vector>
  static void hide(Vector& value) {
#ifdef __aarch64__
    asm volatile("" : "+w"(value));
#else
    asm volatile("" : "+v"(value));
#endif
  }

  template <typename Vector, typename Step>
  static void repeat(int rounds, const Step& step) {
    Vector sums[kChains] = {};
    Vector operand{};
    for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 16
      for (Vector& sum : sums) {
        hide(operand);
        sum = step(sum, operand);
        hide(sum);
      }
    }
  }

  static double integer_operations(int rounds) {
    repeat<typename V::Ints>(rounds, [](auto sum, auto operand) { return V::dot(sum, operand, operand); });
    return 2.0 * rounds * kChains * V::kLanes * 4;
  }

  static double float_operations(int rounds) {
    repeat<typename V::Floats>(rounds,
                               [](auto sum, auto operand) { return V::multiply_add(operand, operand, sum); });
    return 2.0 * rounds * kChains * V::kLanes;
  }

  static double read_bytes(std::span<const std::byte> memory) {
    typename V::Ints sum{};
    for (size_t offset = 0; offset + kCacheLine <= memory.size(); offset += kCacheLine) {
      __builtin_prefetch(memory.data() + offset + kPrefetchBytes);
      sum ^= load_ints<V>(memory.data() + offset);
    }
    hide(sum);
    return static_cast<double>(memory.size());
  }

 public:
  static constexpr Probes kTable{integer_operations, float_operations, read_bytes};
};

}  // namespace sluice::kernels
