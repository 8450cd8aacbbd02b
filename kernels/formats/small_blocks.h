// The formats with one scale to a block and evenly spaced levels.
// As in every format, `unpack` is given a block of zeros.
#pragma once

#include "kernels/formats/coding.h"

namespace sluice {

struct Q8_0 {
  static constexpr Coding kCoding{.weights = 32, .bits = 8, .bias = 128};

  Half scale;
  std::array<int8_t, 32> values;

  void unpack(Unpacked<kCoding>& block) const {
    block.scale = scale;
    for (int i = 0; i < 32; ++i) block.codes[i] = values[i] + 128;
  }
};

struct Q4_0 {
  static constexpr Coding kCoding{.weights = 32, .bits = 4, .bias = 8};

  Half scale;
  std::array<uint8_t, 16> nibbles;

  void unpack(Unpacked<kCoding>& block) const {
    block.scale = scale;
    add_strided<4, 16>(nibbles.data(), block.codes.data());
  }
};

struct Q4_1 {
  static constexpr Coding kCoding{.weights = 32, .bits = 4, .has_minimum = true};

  Half scale;
  Half offset;
  std::array<uint8_t, 16> nibbles;

  void unpack(Unpacked<kCoding>& block) const {
    block.scale = scale;
    block.minimum_scale = offset.negated();
    add_strided<4, 16>(nibbles.data(), block.codes.data());
  }
};

struct Q5_0 {
  static constexpr Coding kCoding{.weights = 32, .bits = 5, .bias = 16};

  Half scale;
  std::array<uint8_t, 4> fifth_bits;
  std::array<uint8_t, 16> nibbles;

  void unpack(Unpacked<kCoding>& block) const {
    block.scale = scale;
    add_strided<4, 16>(nibbles.data(), block.codes.data());
    add_consecutive<1>(fifth_bits, block.codes.data(), 4);
  }
};

struct Q5_1 {
  static constexpr Coding kCoding{.weights = 32, .bits = 5, .has_minimum = true};

  Half scale;
  Half offset;
  std::array<uint8_t, 4> fifth_bits;
  std::array<uint8_t, 16> nibbles;

  void unpack(Unpacked<kCoding>& block) const {
    block.scale = scale;
    block.minimum_scale = offset.negated();
    add_strided<4, 16>(nibbles.data(), block.codes.data());
    add_consecutive<1>(fifth_bits, block.codes.data(), 4);
  }
};

struct Q2_0 {
  static constexpr Coding kCoding{.weights = 64, .bits = 2, .bias = 1};

  Half scale;
  std::array<uint8_t, 16> pairs;

  void unpack(Unpacked<kCoding>& block) const {
    block.scale = scale;
    add_consecutive<2>(pairs, block.codes.data());
  }
};

struct Q1_0 {
  static constexpr Coding kCoding{.weights = 128, .bits = 1, .levels = {-1, 1}};

  Half scale;
  std::array<uint8_t, 16> bits;

  void unpack(Unpacked<kCoding>& block) const {
    block.scale = scale;
    add_consecutive<1>(bits, block.codes.data());
  }
};

struct TQ2_0 {
  static constexpr Coding kCoding{.weights = 256, .bits = 2, .bias = 1};

  std::array<uint8_t, 64> pairs;
  Half scale;

  void unpack(Unpacked<kCoding>& block) const {
    block.scale = scale;
    for (int half = 0; half < 2; ++half) add_strided<2, 32>(&pairs[half * 32], &block.codes[half * 128]);
  }
};

// A byte is a fraction of 256 whose first digits in base three are codes.
struct TQ1_0 {
  static constexpr Coding kCoding{.weights = 256, .bits = 2, .bias = 1, .ternary = true};

  std::array<uint8_t, 32> first;
  std::array<uint8_t, 16> second;
  std::array<uint8_t, 4> third;
  Half scale;

  void unpack(Unpacked<kCoding>& block) const {
    block.scale = scale;
    uint8_t* code = block.codes.data();
    const auto add_digits = [&](auto fractions, int digits) {
      for (int digit = 0; digit < digits; ++digit) {
        for (uint8_t& fraction : fractions) {
          *code++ = fraction * 3 >> 8;
          fraction *= 3;
        }
      }
    };
    add_digits(first, 5);
    add_digits(second, 5);
    add_digits(third, 4);
  }
};

}  // namespace sluice
