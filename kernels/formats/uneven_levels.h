// The formats whose four-bit codes stand for unevenly spaced levels.
#pragma once

#include "kernels/formats/coding.h"

namespace sluice {

inline constexpr Levels kNonLinearValues = {-127, -104, -83, -65, -49, -35, -22, -10,
                                            1,    13,   25,  38,  53,  69,  89,  113};

struct IQ4_NL {
  static constexpr Coding kCoding{.weights = 32, .bits = 4, .levels = kNonLinearValues};

  Half scale;
  std::array<uint8_t, 16> nibbles;

  void unpack(Unpacked<kCoding>& block) const {
    block.scale = scale;
    add_strided<4, 16>(nibbles.data(), block.codes.data());
  }
};

struct IQ4_XS {
  static constexpr Coding kCoding{.weights = 256,
                                  .bits = 4,
                                  .levels = kNonLinearValues,
                                  .groups = {.weights = 32, .bits = 6, .bias = 32}};

  Half scale;
  uint16_t scale_tops;
  std::array<uint8_t, 4> scale_nibbles;
  std::array<uint8_t, 128> nibbles;

  void unpack(Unpacked<kCoding>& block) const {
    block.scale = scale;
    add_consecutive<4>(scale_nibbles, block.factors.data());
    for (int group = 0; group < 8; ++group) {
      block.factors[group] |= (scale_tops >> 2 * group & 3) << 4;
      add_strided<4, 16>(&nibbles[group * 16], &block.codes[group * 32]);
    }
  }
};

// Twice the values of a four-bit float, E2M1.
inline constexpr Levels kFloat4Values = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

struct MXFP4 {
  static constexpr Coding kCoding{
      .weights = 32, .bits = 4, .levels = kFloat4Values, .scale_type = ScaleType::exponent};

  Exponent scale;
  std::array<uint8_t, 16> nibbles;

  void unpack(Unpacked<kCoding>& block) const {
    block.scale = scale;
    add_strided<4, 16>(nibbles.data(), block.codes.data());
  }
};

// Four blocks, stored together. A scale is an E4M3 float, which is 256 times the half with its bits.
struct NVFP4 {
  static constexpr Coding kCoding{
      .weights = 16, .bits = 4, .levels = kFloat4Values, .scale_type = ScaleType::minifloat, .unit = 128};
  static constexpr int kBlocks = 4;

  std::array<uint8_t, kBlocks> scales;
  std::array<uint8_t, 32> nibbles;

  void unpack(Unpacked<kCoding>& block, int index) const {
    constexpr uint8_t kNotANumber = 0x7F;  // counts as zero
    if (scales[index] != kNotANumber) block.scale.bits = scales[index] & 0x7F;
    add_strided<4, 8>(&nibbles[index * 8], block.codes.data());
  }
};

}  // namespace sluice
