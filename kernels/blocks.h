// How each quantised format's bits become numbers. A format is described here once, with no
// instruction set and no matmul: the kernels see only the small integers and scales of `Unpacked`.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <tuple>

#include "kernels/format.h"
#include "kernels/half.h"

namespace sluice {

// The shape of a format's integers.
struct Coding {
  int weights;          // in a block; activations are quantised in blocks of the same size
  int bits;             // of a code
  int bias = 0;         // the code that stands for zero
  int group = 0;        // weights that share an integer scale; 0 if there are no such scales
  int factor_bits = 0;  // of a group's scale, and of its minimum
  bool has_minimum = false;

  constexpr int groups() const { return group == 0 ? 0 : weights / group; }
  constexpr int factors() const { return groups() * (has_minimum ? 2 : 1); }
};

// One block: weight = scale * its group's scale * (code - bias) - minimum_scale * its group's minimum.
template <Coding kCoding>
struct Unpacked {
  Half scale;
  Half minimum_scale;
  std::array<int8_t, kCoding.factors()> factors;  // the groups' scales, then their minimums
  std::array<uint8_t, kCoding.weights> codes;

  void dequantize(float* weights) const {
    constexpr int kGroup = kCoding.group == 0 ? kCoding.weights : kCoding.group;
    for (int group = 0; group < kCoding.weights / kGroup; ++group) {
      float step = scale;
      float minimum = 0;
      if constexpr (kCoding.group != 0) step *= factors[group];
      if constexpr (kCoding.has_minimum) minimum = minimum_scale * factors[kCoding.groups() + group];
      for (int i = group * kGroup; i < (group + 1) * kGroup; ++i) {
        weights[i] = step * (codes[i] - kCoding.bias) - minimum;
      }
    }
  }
};

// Byte i of `nibbles` holds code i in its low half and code i + kCount in its high half.
template <int kCount>
void split_nibbles(const uint8_t* nibbles, uint8_t* codes) {
  for (int i = 0; i < kCount; ++i) {
    codes[i] = nibbles[i] & 0x0F;
    codes[i + kCount] = nibbles[i] >> 4;
  }
}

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
    split_nibbles<16>(nibbles.data(), block.codes.data());
  }
};

struct Q5_0 {
  static constexpr Coding kCoding{.weights = 32, .bits = 5, .bias = 16};

  Half scale;
  std::array<uint8_t, 4> fifth_bits;  // bit i belongs to code i
  std::array<uint8_t, 16> nibbles;

  void unpack(Unpacked<kCoding>& block) const {
    block.scale = scale;
    split_nibbles<16>(nibbles.data(), block.codes.data());
    for (int i = 0; i < 32; ++i) block.codes[i] |= (fifth_bits[i / 8] >> i % 8 & 1) << 4;
  }
};

// What Q4_K and Q5_K begin with: two scales, and a 6-bit scale and minimum for each of 8 groups.
struct SuperBlockHeader {
  Half scale;
  Half minimum_scale;
  std::array<uint8_t, 12> factors;

  template <Coding kCoding>
  void unpack(Unpacked<kCoding>& block) const {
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
      .weights = 256, .bits = 4, .group = 32, .factor_bits = 6, .has_minimum = true};

  SuperBlockHeader header;
  std::array<uint8_t, 128> nibbles;

  void unpack(Unpacked<kCoding>& block) const {
    header.unpack(block);
    for (int i = 0; i < 4; ++i) split_nibbles<32>(&nibbles[i * 32], &block.codes[i * 64]);
  }
};

struct Q5_K {
  static constexpr Coding kCoding{
      .weights = 256, .bits = 5, .group = 32, .factor_bits = 6, .has_minimum = true};

  SuperBlockHeader header;
  std::array<uint8_t, 32> fifth_bits;  // bit g of byte i belongs to code i of group g
  std::array<uint8_t, 128> nibbles;

  void unpack(Unpacked<kCoding>& block) const {
    header.unpack(block);
    for (int i = 0; i < 4; ++i) split_nibbles<32>(&nibbles[i * 32], &block.codes[i * 64]);
    for (int group = 0; group < 8; ++group) {
      for (int i = 0; i < 32; ++i) block.codes[group * 32 + i] |= (fifth_bits[i] >> group & 1) << 4;
    }
  }
};

struct Q6_K {
  static constexpr Coding kCoding{.weights = 256, .bits = 6, .bias = 32, .group = 16, .factor_bits = 8};

  std::array<uint8_t, 128> nibbles;
  std::array<uint8_t, 64> top_bits;  // in each half, byte i tops codes i, i + 32, i + 64 and i + 96
  std::array<int8_t, 16> group_scales;
  Half scale;

  void unpack(Unpacked<kCoding>& block) const {
    block.scale = scale;
    block.factors = group_scales;
    for (int half = 0; half < 2; ++half) {
      uint8_t* codes = &block.codes[half * 128];
      split_nibbles<64>(&nibbles[half * 64], codes);
      for (int pair = 0; pair < 4; ++pair) {
        for (int i = 0; i < 32; ++i) codes[pair * 32 + i] |= (top_bits[half * 32 + i] >> 2 * pair & 3) << 4;
      }
    }
  }
};

// Every format, by the type that a file's rows are arrays of.
template <Format kFormatValue, typename StoredType>
struct FormatType {
  static constexpr Format kFormat = kFormatValue;
  using Stored = StoredType;

  const char* name;
};

inline constexpr std::tuple kFormatTypes{
    FormatType<Format::f32, float>{"F32"},    FormatType<Format::f16, Half>{"F16"},
    FormatType<Format::bf16, BFloat>{"BF16"}, FormatType<Format::q8_0, Q8_0>{"Q8_0"},
    FormatType<Format::q4_0, Q4_0>{"Q4_0"},   FormatType<Format::q5_0, Q5_0>{"Q5_0"},
    FormatType<Format::q4_k, Q4_K>{"Q4_K"},   FormatType<Format::q5_k, Q5_K>{"Q5_K"},
    FormatType<Format::q6_k, Q6_K>{"Q6_K"},
};

inline constexpr size_t kFormatCount = std::tuple_size_v<decltype(kFormatTypes)>;

// An array of `describe(type)` for each of kFormatTypes.
template <typename Describe>
constexpr auto for_each_format(Describe describe) {
  return std::apply([&](auto... types) { return std::array{describe(types)...}; }, kFormatTypes);
}

// A format's place in such an array.
size_t format_index(Format format);

template <typename Stored>
concept Quantized = requires { Stored::kCoding; };

template <typename Stored>
inline constexpr int kStoredWeights = 1;
template <Quantized Stored>
inline constexpr int kStoredWeights<Stored> = Stored::kCoding.weights;

// Element `index` of a file's row, which may lie at any alignment.
template <typename Stored>
Stored read_stored(const std::byte* row, int index) {
  Stored stored;
  std::memcpy(&stored, row + index * sizeof(Stored), sizeof(Stored));
  return stored;
}

}  // namespace sluice
