// The CPU's arithmetic, as one table of functions for each instruction set.
//
// Kernels run on the calling thread and allocate nothing. Within one table, a token's result has the
// same bits whichever other tokens share the call: no sum's order depends on how many there are.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "kernels/attention.h"
#include "kernels/blocks.h"

namespace sluice::kernels {

// Rows of floats are padded with zeros to a multiple of this, and so are matrices' rows and columns.
inline constexpr int kPadding = 32;

// Floats from one such row to the next. Rows a large power of two apart would compete for a few cache sets.
constexpr size_t row_stride(size_t columns) { return ((columns + kPadding - 1) / kPadding | 1) * kPadding; }

// A block of activations is quantised as if its largest were at least this, so that 127 / it is finite.
inline constexpr float kSmallestActivation = 1e-30F;

// Multiplication by matrices of one format. A matrix is packed once into panels of
// `KernelSet::panel_rows` rows, and a panel is a run of blocks of `block_columns` columns.
struct Matmul {
  int block_columns;
  size_t panel_block_bytes;
  size_t input_block_bytes;

  // Packs up to a panel's worth of rows into zeroed memory, aligned to 64 bytes with the first panel.
  void (*pack)(const TensorView& rows, std::byte* panel);
  // Gives back the weights of one packed row.
  void (*unpack)(const std::byte* panel, int blocks, int row, float* weights);
  // Turns one token's activations into its part of `inputs` [blocks, tokens], quantising them to
  // 8 bits if the weights are quantised.
  void (*prepare)(const float* activations, int blocks, int token, int tokens, std::byte* inputs);
  // Writes `products` [tokens, panel_rows].
  void (*multiply)(const std::byte* panel, int blocks, const std::byte* inputs, int tokens, float* products);
  // Whether `inputs` are instead plain rows of floats, `row_stride` apart, so that such rows need no
  // `prepare`.
  bool takes_rows = false;

  size_t input_bytes(int blocks, int tokens) const { return input_block_bytes * (blocks | 1) * tokens; }
};

// For measuring the machine: each does nothing but its kind of work, and returns how much it did.
struct Probes {
  double (*integer_operations)(int rounds);
  double (*float_operations)(int rounds);
  double (*read_bytes)(std::span<const std::byte> memory);
};

// A panel's width of floats for each of several tokens.
template <typename Float>
struct Strip {
  Float* first;
  size_t stride;  // from token to token; 0 if they all have the same

  Float* operator[](int token) const { return first + token * stride; }
};

struct KernelSet {
  std::string_view name;
  int panel_rows;  // divides kPadding
  std::array<Matmul, kFormatCount> matmuls;

  // to = from, or with `add`, to += from.
  void (*write_strip)(Strip<const float> from, int tokens, bool add, Strip<float> to);
  // output = input / its root mean square * weights. The output may be the input.
  void (*rms_norm)(const float* input, const float* weights, int size, float epsilon, float* output);
  // values = (values - their mean) / their standard deviation * weights + biases.
  void (*layer_norm)(const float* weights, const float* biases, int size, float epsilon, float* values);
  // values *= the normal distribution's cumulative function at them, for a multiple of `panel_rows` values.
  void (*gelu)(int size, float* values);
  // values *= silu(gates), for a multiple of `panel_rows` values.
  void (*gate_silu)(const float* gates, int size, float* values);

  const AttentionKernels* attention;
  const Probes* probes;  // null if the table is not built for speed

  const Matmul& matmul(Format format) const { return matmuls[format_index(format)]; }
};

// The tables that this CPU can run, the default first. The last is the scalar reference.
std::vector<const KernelSet*> supported_kernels();

}  // namespace sluice::kernels
