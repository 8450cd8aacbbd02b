#include "kernels/format.h"

#include <algorithm>
#include <array>

namespace sluice {

std::span<const FormatInfo> all_formats() {
  static constexpr std::array<FormatInfo, 9> kFormats{{{Format::f32, "F32", 1, 4},
                                                       {Format::f16, "F16", 1, 2},
                                                       {Format::bf16, "BF16", 1, 2},
                                                       {Format::q8_0, "Q8_0", 32, 34},
                                                       {Format::q4_0, "Q4_0", 32, 18},
                                                       {Format::q5_0, "Q5_0", 32, 22},
                                                       {Format::q4_k, "Q4_K", 256, 144},
                                                       {Format::q5_k, "Q5_K", 256, 176},
                                                       {Format::q6_k, "Q6_K", 256, 210}}};
  return kFormats;
}

const FormatInfo& format_info(Format format) {
  return *std::ranges::find(all_formats(), format, &FormatInfo::format);
}

}  // namespace sluice
