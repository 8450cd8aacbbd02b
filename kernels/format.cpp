#include "kernels/format.h"

#include <algorithm>
#include <cmath>

#include "kernels/blocks.h"

namespace sluice {
namespace {

constexpr auto kFormats =
    for_each_format([]<Format kFormat, typename Stored>(FormatType<kFormat, Stored> type) {
      return FormatInfo{kFormat, type.name, kStoredWeights<Stored>, sizeof(Stored)};
    });

template <typename Stored>
void dequantize(const std::byte* row, int columns, float* weights) {
  if constexpr (Quantized<Stored>) {
    for (int i = 0; i < columns / Stored::kCoding.weights; ++i) {
      read_block<Stored>(row, i).dequantize(weights + i * Stored::kCoding.weights);
    }
  } else {
    for (int i = 0; i < columns; ++i) weights[i] = read_stored<Stored>(row, i);
  }
}

Q8_0 quantize_block(const float* weights) {
  // Magnitudes order as their bits do, and a maximum of integers vectorises.
  int32_t largest = 0;
  for (int i = 0; i < 32; ++i) largest = std::max(largest, std::bit_cast<int32_t>(std::abs(weights[i])));
  const float scale = std::bit_cast<float>(largest) / 127;
  Q8_0 block{.scale = Half::from(scale), .values = {}};
  if (!std::isnormal(scale)) return block;
  const float inverse = 1 / scale;
  for (int i = 0; i < 32; ++i) {
    // std::round, in a form that vectorises: halves go away from zero, as GGUF's own tools have it.
    const float value = weights[i] * inverse;
    block.values[i] = static_cast<int8_t>(static_cast<int>(value + std::copysign(0x1.fffffep-2F, value)));
  }
  return block;
}

}  // namespace

std::span<const FormatInfo> all_formats() { return kFormats; }

size_t format_index(Format format) {
  return std::ranges::find(kFormats, format, &FormatInfo::format) - kFormats.begin();
}

const FormatInfo& format_info(Format format) { return kFormats.at(format_index(format)); }

void dequantize_row(const TensorView& tensor, int row, float* weights) {
  static constexpr auto kDequantize =
      for_each_format([]<typename Type>(Type) { return &dequantize<typename Type::Stored>; });
  kDequantize.at(format_index(tensor.format))(tensor.row(row), tensor.columns, weights);
}

void quantize_q8_0(std::span<const float> weights, std::byte* row) {
  for (size_t i = 0; i < weights.size() / 32; ++i) {
    const Q8_0 block = quantize_block(&weights[i * 32]);
    std::memcpy(row + i * sizeof(block), &block, sizeof(block));
  }
}

}  // namespace sluice
