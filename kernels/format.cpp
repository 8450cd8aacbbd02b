#include "kernels/format.h"

#include <algorithm>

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

}  // namespace sluice
