// The K formats: 256 weights in groups, whose scales are themselves small integers.
#pragma once

#include "kernels/formats/coding.h"

namespace sluice {

struct Q2_K {
  static constexpr Coding kCoding{
      .weights = 256, .bits = 2, .groups = {.weights = 16, .bits = 4}, .has_minimum = true};

  std::array<uint8_t, 16> factors;
  std::array<uint8_t, 64> pairs;
  Half scale;
  Half minimum_scale;

  void unpack(Unpacked<kCoding>& block) const {
    block.scale = scale;
    block.minimum_scale = minimum_scale;
    add_strided<4, 16>(factors.data(), block.factors.data());
    for (int half = 0; half < 2; ++half) add_strided<2, 32>(&pairs[half * 32], &block.codes[half * 128]);
  }
};

struct Q3_K {
  static constexpr Coding kCoding{
      .weights = 256, .bits = 3, .bias = 4, .groups = {.weights = 16, .bits = 6, .bias = 32}};

  std::array<uint8_t, 32> third_bits;
  std::array<uint8_t, 64> pairs;
  std::array<uint8_t, 8> factor_nibbles;
  std::array<uint8_t, 4> factor_tops;
  Half scale;

  void unpack(Unpacked<kCoding>& block) const {
    block.scale = scale;
    add_strided<4, 8>(factor_nibbles.data(), block.factors.data());
    add_strided<2, 4>(factor_tops.data(), block.factors.data(), 4);
    for (int half = 0; half < 2; ++half) add_strided<2, 32>(&pairs[half * 32], &block.codes[half * 128]);
    add_strided<1, 32>(third_bits.data(), block.codes.data(), 2);
  }
};

// What Q4_K and Q5_K begin with: two scales, and a 6-bit scale and minimum for each of 8 groups.
struct SuperBlockHeader {
  static constexpr Groups kGroups{.weights = 32, .bits = 6};

  Half scale;
  Half minimum_scale;
  std::array<uint8_t, 12> factors;

  template <typename Block>
  void unpack(Block& block) const {
    block.scale = scale;
    block.minimum_scale = minimum_scale;
    for (int i = 0; i < 4; ++i) {
      block.factors[i] = factors[i] & 0x3F;
      block.factors[i + 4] = (factors[i + 8] & 0x0F) | (factors[i] >> 6 << 4);
      block.factors[i + 8] = factors[i + 4] & 0x3F;
      block.factors[i + 12] = (factors[i + 8] >> 4) | (factors[i + 4] >> 6 << 4);
    }
  }
};

struct Q4_K {
  static constexpr Coding kCoding{
      .weights = 256, .bits = 4, .groups = SuperBlockHeader::kGroups, .has_minimum = true};

  SuperBlockHeader header;
  std::array<uint8_t, 128> nibbles;

  void unpack(Unpacked<kCoding>& block) const {
    header.unpack(block);
    for (int i = 0; i < 4; ++i) add_strided<4, 32>(&nibbles[i * 32], &block.codes[i * 64]);
  }
};

struct Q5_K {
  static constexpr Coding kCoding{
      .weights = 256, .bits = 5, .groups = SuperBlockHeader::kGroups, .has_minimum = true};

  SuperBlockHeader header;
  std::array<uint8_t, 32> fifth_bits;
  std::array<uint8_t, 128> nibbles;

  void unpack(Unpacked<kCoding>& block) const {
    header.unpack(block);
    for (int i = 0; i < 4; ++i) add_strided<4, 32>(&nibbles[i * 32], &block.codes[i * 64]);
    add_strided<1, 32>(fifth_bits.data(), block.codes.data(), 4);
  }
};

struct Q6_K {
  static constexpr Coding kCoding{
      .weights = 256, .bits = 6, .bias = 32, .groups = {.weights = 16, .bits = 8, .bias = 128}};

  std::array<uint8_t, 128> nibbles;
  std::array<uint8_t, 64> top_bits;
  std::array<int8_t, 16> group_scales;
  Half scale;

  void unpack(Unpacked<kCoding>& block) const {
    block.scale = scale;
    for (int i = 0; i < 16; ++i) block.factors[i] = group_scales[i] + 128;
    for (int half = 0; half < 2; ++half) {
      add_strided<4, 64>(&nibbles[half * 64], &block.codes[half * 128]);
      add_strided<2, 32>(&top_bits[half * 32], &block.codes[half * 128], 4);
    }
  }
};

}  // namespace sluice
