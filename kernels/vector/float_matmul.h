// Multiplication by F32, F16 and BF16 weights, which keep their type and meet unrounded activations.
#pragma once

#include <algorithm>

#include "kernels/kernels.h"
#include "kernels/vector/float_tile.h"

namespace sluice::kernels {

// A panel is its rows transposed: [columns, kRows].
template <Isa V, typename Number, int kColumns = kPadding>
struct FloatMatmul {
  static constexpr int kRows = kPanelRows<V>;
  // Sums stay in registers for a cut of this many columns, whose weights stay in the nearest cache.
  static constexpr int kCutColumns = 16384 / (kRows * sizeof(Number));

  static void pack(const TensorView& rows, std::byte* panel) {
    const size_t row_bytes = rows.columns * sizeof(Number);
    for (int column = 0; column < rows.columns; ++column) {
      for (int row = 0; row < rows.rows; ++row) {
        reinterpret_cast<Number*>(panel)[column * kRows + row] =
            read_stored<Number>(rows.data + row * row_bytes, column);
      }
    }
  }

  static void unpack(const std::byte* panel, int blocks, int row, float* weights) {
    for (int i = 0; i < blocks * kColumns; ++i) weights[i] = read_stored<Number>(panel, i * kRows + row);
  }

  static void prepare(const float* activations, int blocks, int token, int /*tokens*/, std::byte* inputs) {
    std::memcpy(reinterpret_cast<float*>(inputs) + token * row_stride(blocks * kColumns), activations,
                blocks * kColumns * sizeof(float));
  }

  [[gnu::flatten]] static void multiply(const std::byte* panel, int blocks, const std::byte* inputs,
                                        int tokens, float* products) {
    std::memset(products, 0, tokens * kRows * sizeof(float));
    const int columns = blocks * kColumns;
    const int stride = row_stride(columns);
    for (int cut = 0; cut < columns; cut += kCutColumns) {
      const int depth = std::min(kCutColumns, columns - cut);
      const Number* weights = reinterpret_cast<const Number*>(panel) + cut * kRows;
      for_each_tile<kTileTokens>(tokens, [&](auto size, int first) {
        // Each tile looks further ahead than the last, so that between them they fetch the next cut evenly.
        const Number* ahead = weights + kPrefetchBytes / sizeof(Number) + depth * first / tokens * kRows;
        FloatTile<V, size, kPanelVectors> tile;
        tile.accumulate(reinterpret_cast<const float*>(inputs) + first * stride + cut, stride, weights, kRows,
                        depth, ahead);
        tile.for_each([&](int token, int row, auto sum) {
          float* product = products + (first + token) * kRows + row;
          store<V>(load<V>(product) + sum, product);
        });
      });
    }
  }

  static constexpr Matmul kTable{
      kColumns,           kColumns* kRows * sizeof(Number), kColumns * sizeof(float), pack, unpack, prepare,
      multiply,
      /*takes_rows=*/true};
};

}  // namespace sluice::kernels
