// The register tile of products with unquantised weights.
#pragma once

#include "kernels/vector/isa.h"

namespace sluice::kernels {

// Sums for kRows rows of kVectors vectors. Each is one chain of multiply-adds in order of depth, so
// its bits do not depend on the tile's shape.
template <Isa V, int kRows, int kVectors>
struct FloatTile {
  typename V::Floats sums[kRows][kVectors] = {};

  // sums += factors [kRows, depth] x lines [depth, kVectors * kLanes]. `ahead` is memory of the same
  // shape as `lines` that will be wanted soon.
  template <typename Number>
  [[gnu::always_inline]] void accumulate(const float* factors, int factor_stride, const Number* lines,
                                         int line_stride, int depth, const Number* ahead) {
#pragma GCC unroll 4
    for (int i = 0; i < depth; ++i) {
      typename V::Floats line[kVectors];
      for (int v = 0; v < kVectors; ++v) {
        const int offset = i * line_stride + v * V::kLanes;
        if (v * V::kLanes * sizeof(Number) % kCacheLine == 0) __builtin_prefetch(ahead + offset);
        line[v] = load<V>(lines + offset);
      }
      for (int row = 0; row < kRows; ++row) {
        const auto factor = splat<V>(factors[row * factor_stride + i]);
        for (int v = 0; v < kVectors; ++v) sums[row][v] = V::multiply_add(factor, line[v], sums[row][v]);
      }
    }
  }

  // Calls `visit(row, column, sum)` for each vector.
  template <typename Visit>
  [[gnu::always_inline]] void for_each(const Visit& visit) const {
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) visit(row, v * V::kLanes, sums[row][v]);
    }
  }
};

}  // namespace sluice::kernels
