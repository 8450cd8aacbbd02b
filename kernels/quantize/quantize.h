// Turns weights into the blocks of a quantised format. The result depends only on the arguments.
#pragma once

#include <cstddef>
#include <span>

#include "kernels/format.h"

namespace sluice {

// Goes up whenever the same model would be quantised to other bits, so that stored results are made again.
inline constexpr int kQuantizerVersion = 1;

// `format` is Q8_0, Q4_0, Q5_0, Q5_1, IQ4_NL, Q4_K, Q5_K, Q6_K or IQ4_XS, and `weights` fill whole blocks of
// it. Each has a positive `importance`, by which its squared error counts. Returns false, having written
// nothing, if a weight is a NaN or beyond the range of a Half.
[[nodiscard]] bool quantize_row(Format format, std::span<const float> weights,
                                std::span<const float> importance, std::byte* row);

}  // namespace sluice
