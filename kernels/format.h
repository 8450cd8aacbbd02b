// The weight formats, as model files store them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace sluice {

// The values are GGUF's type ids.
enum class Format : uint8_t {
  f32 = 0,
  f16 = 1,
  q4_0 = 2,
  q4_1 = 3,
  q5_0 = 6,
  q5_1 = 7,
  q8_0 = 8,
  q2_k = 10,
  q3_k = 11,
  q4_k = 12,
  q5_k = 13,
  q6_k = 14,
  iq2_xxs = 16,
  iq2_xs = 17,
  iq3_xxs = 18,
  iq1_s = 19,
  iq4_nl = 20,
  iq3_s = 21,
  iq2_s = 22,
  iq4_xs = 23,
  iq1_m = 29,
  bf16 = 30,
  tq1_0 = 34,
  tq2_0 = 35,
  mxfp4 = 39,
  nvfp4 = 40,
  q1_0 = 41,
  q2_0 = 42,
};

struct FormatInfo {
  Format format;
  std::string_view name;  // "Q4_K"
  int block_weights;      // a row's length is a multiple of this
  int block_bytes;

  size_t row_bytes(int64_t columns) const {
    return static_cast<size_t>(columns / block_weights) * block_bytes;
  }
};

std::span<const FormatInfo> all_formats();
const FormatInfo& format_info(Format format);

// A row-major matrix in someone else's memory, at any alignment. A vector is one row.
struct TensorView {
  Format format = Format::f32;
  int rows = 0;
  int columns = 0;
  const std::byte* data = nullptr;

  size_t row_bytes() const { return format_info(format).row_bytes(columns); }
  size_t bytes() const { return rows * row_bytes(); }
  const std::byte* row(int index) const { return data + index * row_bytes(); }
};

// Writes the `tensor.columns` weights of one row.
void dequantize_row(const TensorView& tensor, int row, float* weights);

}  // namespace sluice
