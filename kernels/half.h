// The two 16-bit floating-point types, as storage: arithmetic is always done in `float`.
#pragma once

#include <bit>
#include <cstdint>

namespace sluice {

// IEEE 754 binary16.
struct Half {
  static constexpr float kMax = 65504;

  uint16_t bits;

  // Rounds to the nearest, ties to even. A NaN becomes an infinity.
  static constexpr Half from(float value) {
    const auto wide = std::bit_cast<uint32_t>(value);
    const uint32_t sign = wide >> 16 & 0x8000;
    const uint32_t magnitude = wide & 0x7FFFFFFF;
    if (magnitude >= std::bit_cast<uint32_t>(0x1p16F)) return {static_cast<uint16_t>(sign | 0x7C00)};
    if (magnitude < std::bit_cast<uint32_t>(0x1p-14F)) {
      // Floats near 0.5 are spaced as subnormal halves are, so the addition does the rounding.
      return {static_cast<uint16_t>(sign | std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F))};
    }
    const uint32_t rounded = magnitude + 0xFFF + (magnitude >> 13 & 1);
    return {static_cast<uint16_t>(sign | (rounded - ((127 - 15) << 23)) >> 13)};
  }

  constexpr Half negated() const { return {static_cast<uint16_t>(bits ^ 0x8000)}; }

  constexpr operator float() const {
    const uint32_t shifted = (bits & 0x7FFFU) << 13;
    const bool finite = (bits & 0x7C00) != 0x7C00;
    const float magnitude =
        finite ? std::bit_cast<float>(shifted) * 0x1p112F : std::bit_cast<float>(shifted | 0x7F800000);
    return (bits & 0x8000) != 0 ? -magnitude : magnitude;
  }
};

// The upper half of a `float`.
struct BFloat {
  uint16_t bits;

  constexpr operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

}  // namespace sluice
