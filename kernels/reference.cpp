#include "kernels/reference.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace sluice::kernels {
namespace {

constexpr int kPanelRows = 4;

void round_to_8_bits(std::span<float> values) {
  float largest = kSmallestActivation;
  for (const float value : values) largest = std::max(largest, std::abs(value));
  for (float& value : values) value = std::nearbyint(value * (127 / largest)) * (largest / 127);
}

// A panel is [blocks, kPanelRows] of the file's own bytes, and an input block is plain floats.
template <Format kFormat, typename Stored>
struct ReferenceMatmul {
  static constexpr int kColumns = std::max(kPadding, kStoredWeights<Stored>);
  static constexpr size_t kBytes = kColumns / kStoredWeights<Stored> * sizeof(Stored);

  static void pack(const TensorView& rows, std::byte* panel) {
    for (int row = 0; row < rows.rows; ++row) {
      for (size_t offset = 0; offset < rows.row_bytes(); offset += kBytes) {
        std::copy_n(rows.row(row) + offset, std::min(kBytes, rows.row_bytes() - offset),
                    panel + offset * kPanelRows + row * kBytes);
      }
    }
  }

  static void unpack_block(const std::byte* panel, int block, int row, float* weights) {
    dequantize_row({kFormat, kPanelRows, kColumns, panel + block * kPanelRows * kBytes}, row, weights);
  }

  static void unpack(const std::byte* panel, int blocks, int row, float* weights) {
    for (int block = 0; block < blocks; ++block) unpack_block(panel, block, row, weights + block * kColumns);
  }

  static void prepare(const float* activations, int blocks, int token, int tokens, std::byte* inputs) {
    for (int block = 0; block < blocks; ++block) {
      const std::span input(reinterpret_cast<float*>(inputs) + (block * tokens + token) * kColumns, kColumns);
      std::copy_n(activations + block * kColumns, kColumns, input.begin());
      if constexpr (Quantized<Stored>) {
        constexpr int kWeights = Stored::kCoding.weights;
        for (int i = 0; i < kColumns; i += kWeights) round_to_8_bits(input.subspan(i, kWeights));
      }
    }
  }

  static void multiply(const std::byte* panel, int blocks, const std::byte* inputs, int tokens,
                       float* products) {
    std::fill_n(products, tokens * kPanelRows, 0.0F);
    std::array<float, kColumns> weights;
    for (int block = 0; block < blocks; ++block) {
      for (int row = 0; row < kPanelRows; ++row) {
        unpack_block(panel, block, row, weights.data());
        for (int token = 0; token < tokens; ++token) {
          const float* input = reinterpret_cast<const float*>(inputs) + (block * tokens + token) * kColumns;
          products[token * kPanelRows + row] +=
              std::inner_product(weights.begin(), weights.end(), input, 0.0);
        }
      }
    }
  }

  static constexpr Matmul kTable{
      kColumns, kPanelRows* kBytes, kColumns * sizeof(float), pack, unpack, prepare, multiply};
};

void write_strip(Strip<const float> from, int tokens, bool add, Strip<float> to) {
  for (int token = 0; token < tokens; ++token) {
    for (int i = 0; i < kPanelRows; ++i) to[token][i] = add ? to[token][i] + from[token][i] : from[token][i];
  }
}

void rms_norm(const float* input, const float* weights, int size, float epsilon, float* output) {
  const double root = std::sqrt(std::inner_product(input, input + size, input, 0.0) / size + epsilon);
  for (int i = 0; i < size; ++i) output[i] = input[i] / root * weights[i];
}

void layer_norm(const float* weights, const float* biases, int size, float epsilon, float* values) {
  const double mean = std::accumulate(values, values + size, 0.0) / size;
  double squares = 0;
  for (int i = 0; i < size; ++i) squares += (values[i] - mean) * (values[i] - mean);
  const double deviation = std::sqrt(squares / size + epsilon);
  for (int i = 0; i < size; ++i) values[i] = (values[i] - mean) / deviation * weights[i] + biases[i];
}

void gelu(int size, float* values) {
  for (int i = 0; i < size; ++i) values[i] *= (1 + std::erf(values[i] / std::numbers::sqrt2)) / 2;
}

void gate_silu(const float* gates, int size, float* values) {
  for (int i = 0; i < size; ++i) values[i] *= gates[i] / (1 + std::exp(-double{gates[i]}));
}

}  // namespace

constexpr KernelSet kReferenceKernels{
    .name = "reference",
    .panel_rows = kPanelRows,
    .matmuls = for_each_format([]<Format kFormat, typename Stored>(FormatType<kFormat, Stored>) {
      return ReferenceMatmul<kFormat, Stored>::kTable;
    }),
    .write_strip = write_strip,
    .rms_norm = rms_norm,
    .layer_norm = layer_norm,
    .gelu = gelu,
    .gate_silu = gate_silu,
    .attention = &kReferenceAttention,
    .probes = nullptr,
};

}  // namespace sluice::kernels
