// The IQ1, IQ2 and IQ3 formats, which store four or eight weights as one index into a codebook.
#pragma once

#include <bit>

#include "kernels/formats/codebooks.h"
#include "kernels/formats/coding.h"

namespace sluice {

// 256 weights, in groups whose scales are odd numbers.
constexpr Coding codebook_coding(Codebook codebook, Levels levels, int group, int factor_bits, float unit) {
  return {.weights = 256,
          .bits = 4,
          .levels = levels,
          .groups = {.weights = group, .bits = factor_bits, .step = 2, .bias = -1},
          .unit = unit,
          .codebook = codebook};
}

constexpr Levels with_signs(const std::array<int8_t, 8>& magnitudes) {
  Levels levels{};
  for (int i = 0; i < 8; ++i) {
    levels[i] = magnitudes[i];
    levels[i + 8] = static_cast<int8_t>(-magnitudes[i]);
  }
  return levels;
}

// The low seven signs, and the eighth that makes the number of set ones even.
constexpr uint8_t even_signs(unsigned signs) {
  return (signs & 0x7F) | (std::popcount(signs & 0x7F) & 1) << 7;
}

// What the XXS formats keep for a group of 32 weights: four times seven signs, then the factor.
struct SignsAndFactor {
  std::array<uint8_t, 4> bytes;

  template <typename Block>
  void unpack(Block& block, int group) const {
    const auto bits = std::bit_cast<uint32_t>(bytes);
    for (int i = 0; i < 4; ++i) block.codes.signs[group * 4 + i] = even_signs(bits >> 7 * i);
    block.factors[group] = bits >> 28;
  }
};

inline constexpr Levels kIq2Levels = with_signs({8, 25, 43});

struct IQ2_XXS {
  static constexpr Coding kCoding = codebook_coding({kIq2XxsCodebook, 8, 8, 28}, kIq2Levels, 32, 4, 0.125);

  struct Group {
    std::array<uint8_t, 4> indexes;
    SignsAndFactor rest;
  };

  Half scale;
  std::array<Group, 8> groups;

  void unpack(Unpacked<kCoding>& block) const {
    block.scale = scale;
    for (int group = 0; group < 8; ++group) {
      std::ranges::copy(groups[group].indexes, &block.codes.indexes[group * 4]);
      groups[group].rest.unpack(block, group);
    }
  }
};

struct IQ2_XS {
  static constexpr Coding kCoding = codebook_coding({kIq2XsCodebook, 8, 9, 28}, kIq2Levels, 16, 4, 0.125);

  Half scale;
  std::array<uint16_t, 32> picks;  // an index, then seven signs
  std::array<uint8_t, 8> factors;

  void unpack(Unpacked<kCoding>& block) const {
    block.scale = scale;
    add_consecutive<4>(factors, block.factors.data());
    for (int i = 0; i < 32; ++i) {
      block.codes.indexes[i] = picks[i] & 0x1FF;
      block.codes.signs[i] = even_signs(picks[i] >> 9);
    }
  }
};

struct IQ2_S {
  static constexpr Coding kCoding = codebook_coding({kIq2SCodebook, 8, 10, 32}, kIq2Levels, 16, 4, 0.125);

  Half scale;
  std::array<uint8_t, 32> indexes;
  std::array<uint8_t, 32> signs;
  std::array<uint8_t, 8> index_tops;
  std::array<uint8_t, 8> factors;

  void unpack(Unpacked<kCoding>& block) const {
    block.scale = scale;
    add_consecutive<4>(factors, block.factors.data());
    std::ranges::copy(indexes, block.codes.indexes.begin());
    add_consecutive<2>(index_tops, block.codes.indexes.data(), 8);
    block.codes.signs = signs;
  }
};

struct IQ3_XXS {
  static constexpr Coding kCoding =
      codebook_coding({kIq3XxsCodebook, 4, 8, 28}, with_signs({4, 12, 20, 28, 36, 44, 52, 62}), 32, 4, 0.25);

  Half scale;
  std::array<uint8_t, 64> indexes;
  std::array<SignsAndFactor, 8> groups;

  void unpack(Unpacked<kCoding>& block) const {
    block.scale = scale;
    std::ranges::copy(indexes, block.codes.indexes.begin());
    for (int group = 0; group < 8; ++group) groups[group].unpack(block, group);
  }
};

struct IQ3_S {
  static constexpr Coding kCoding =
      codebook_coding({kIq3SCodebook, 4, 9, 32}, with_signs({1, 3, 5, 7, 9, 11, 13, 15}), 32, 4, 1);

  Half scale;
  std::array<uint8_t, 64> indexes;
  std::array<uint8_t, 8> index_tops;
  std::array<uint8_t, 32> signs;
  std::array<uint8_t, 4> factors;

  void unpack(Unpacked<kCoding>& block) const {
    block.scale = scale;
    add_consecutive<4>(factors, block.factors.data());
    std::ranges::copy(indexes, block.codes.indexes.begin());
    add_consecutive<1>(index_tops, block.codes.indexes.data(), 8);
    block.codes.signs = signs;
  }
};

// In eighths: -1, 0 or 1, and a nudge of an eighth. Here the sign is the nudge's.
inline constexpr Levels kIq1Levels = {-7, 1, 9, 0, 0, 0, 0, 0, -9, -1, 7};

struct IQ1_S {
  static constexpr Coding kCoding = codebook_coding({kIq1Codebook, 8, 11, 1}, kIq1Levels, 32, 3, 0.125);

  Half scale;
  std::array<uint8_t, 32> indexes;
  std::array<uint16_t, 8> groups;  // three more bits for each of four indexes, the factor, the sign

  void unpack(Unpacked<kCoding>& block) const {
    block.scale = scale;
    for (int i = 0; i < 32; ++i) {
      block.codes.indexes[i] = indexes[i] | (groups[i / 4] >> i % 4 * 3 & 7) << 8;
      block.codes.signs[i] = (groups[i / 4] >> 15) * 0xFF;
    }
    for (int group = 0; group < 8; ++group) block.factors[group] = groups[group] >> 12 & 7;
  }
};

struct IQ1_M {
  static constexpr Coding kCoding = codebook_coding({kIq1Codebook, 8, 11, 4}, kIq1Levels, 16, 3, 0.125);

  std::array<uint8_t, 32> indexes;
  std::array<uint8_t, 16> nibbles;  // three more bits of an index, and a sign
  std::array<uint16_t, 4> factors;  // four each, and a quarter of the scale

  void unpack(Unpacked<kCoding>& block) const {
    for (int i = 0; i < 4; ++i) block.scale.bits |= factors[i] >> 12 << 4 * i;
    for (int group = 0; group < 16; ++group) block.factors[group] = factors[group / 4] >> group % 4 * 3 & 7;
    for (int i = 0; i < 32; ++i) {
      const int nibble = nibbles[i / 2] >> i % 2 * 4 & 0x0F;
      block.codes.indexes[i] = indexes[i] | (nibble & 7) << 8;
      block.codes.signs[i] = (nibble >> 3) * 0xFF;
    }
  }
};

}  // namespace sluice
