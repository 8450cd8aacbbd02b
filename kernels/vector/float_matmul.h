// Multiplication by F32, F16 and BF16 weights, which keep their type and meet unrounded activations.
#pragma once

#include <algorithm>

#include "kernels/kernels.h"
#include "kernels/vector/float_tile.h"

namespace sluice::kernels {

// A panel is its rows transposed: [columns, kRows].
template <Isa V, typename Number>
struct FloatMatmul {
  static constexpr int kRows = kPanelRows<V>;
  static constexpr int kColumns = kPadding;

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

  static void prepare(const float* activations, int blocks, int token, int tokens, std::byte* inputs) {
    for (int block = 0; block < blocks; ++block) {
      std::memcpy(reinterpret_cast<float*>(inputs) + (block * tokens + token) * kColumns,
                  activations + block * kColumns, kColumns * sizeof(float));
    }
  }

  [[gnu::flatten]] static void multiply(const std::byte* panel, int blocks, const std::byte* inputs,
                                        int tokens, float* products) {
    std::memset(products, 0, tokens * kRows * sizeof(float));
    for (int block = 0; block < blocks; ++block) {
      const Number* weights = reinterpret_cast<const Number*>(panel) + block * kColumns * kRows;
      const float* input = reinterpret_cast<const float*>(inputs) + block * tokens * kColumns;
      for_each_tile<kTileTokens>(tokens, [&](auto size, int first) {
        FloatTile<V, size, kPanelVectors> tile;
        tile.accumulate(input + first * kColumns, kColumns, weights, kRows, kColumns,
                        weights + kPrefetchBytes / sizeof(Number));
        tile.for_each([&](int token, int row, auto sum) {
          float* product = products + (first + token) * kRows + row;
          store<V>(load<V>(product) + sum, product);
        });
      });
    }
  }

  static constexpr Matmul kTable{
      kColumns, kColumns* kRows * sizeof(Number), kColumns * sizeof(float), pack, unpack, prepare, multiply};
};

}  // namespace sluice::kernels
