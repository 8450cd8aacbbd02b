// Multiplication by BF16 weights with AVX-512's BF16 dot product, which rounds the activations to BF16 too.
//
// Two neighbouring columns fill a lane, so this is a product of 32-bit numbers with half the depth and
// another multiply-add. A panel is [columns / 2, kRows, 2].
#pragma once

#include "kernels/vector/float_matmul.h"

namespace sluice::kernels {

// The instructions are in assembly, so that the compiler uses them nowhere else.
template <Isa V>
class BFloatMatmul {
  struct Pairs : V {
    using Floats = typename V::Floats;

    static Floats multiply_add(Floats a, Floats b, Floats sums) {
      asm("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
      return sums;
    }
  };

  static constexpr int kRows = kPanelRows<V>;
  static constexpr int kColumns = kPadding;
  static constexpr int kPairs = kColumns / 2;

  static int place(int row, int column) { return (column / 2 * kRows + row) * 2 + column % 2; }

  static void pack(const TensorView& rows, std::byte* panel) {
    const size_t row_bytes = rows.columns * sizeof(BFloat);
    for (int column = 0; column < rows.columns; ++column) {
      for (int row = 0; row < rows.rows; ++row) {
        reinterpret_cast<BFloat*>(panel)[place(row, column)] =
            read_stored<BFloat>(rows.data + row * row_bytes, column);
      }
    }
  }

  static void unpack(const std::byte* panel, int blocks, int row, float* weights) {
    for (int i = 0; i < blocks * kColumns; ++i) weights[i] = read_stored<BFloat>(panel, place(row, i));
  }

  static void prepare(const float* activations, int blocks, int token, int /*tokens*/, std::byte* inputs) {
    float* pairs = reinterpret_cast<float*>(inputs) + token * row_stride(blocks * kPairs);
    for (int i = 0; i < blocks * kColumns; i += V::kLanes) {
      typename VectorOf<V::kLanes * sizeof(BFloat), uint16_t>::Type rounded;
      asm("vcvtneps2bf16 %1, %0" : "=v"(rounded) : "v"(load<V>(activations + i)));
      std::memcpy(pairs + i / 2, &rounded, sizeof(rounded));
    }
  }

 public:
  // An input block is given twice the room that it fills, which covers the gap between rows.
  static constexpr Matmul kTable{
      kColumns, kColumns* kRows * sizeof(BFloat),           kColumns * sizeof(float), pack, unpack,
      prepare,  FloatMatmul<Pairs, float, kPairs>::multiply};
};

}  // namespace sluice::kernels
