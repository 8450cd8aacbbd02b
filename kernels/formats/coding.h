// The terms in which every quantised format is described. A format names its `Coding` and unpacks a
// block of a file into `Unpacked`. It knows no instruction set and holds no matmul.
//
//   weight = unit * scale * its group's scale * its code's level - minimum_scale * its group's minimum
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <tuple>

#include "kernels/half.h"

namespace sluice {

// A power of two: 2^(bits - 128).
struct Exponent {
  uint8_t bits;

  operator float() const { return std::ldexp(1.0F, bits - 128); }
  // The two smallest, which no normal float can hold, become zero.
  constexpr BFloat widen() const { return {static_cast<uint16_t>((bits - (bits != 0 ? 1 : 0)) << 7)}; }
};

// Bits 7 to 13 of a half, whose others are zero.
struct Minifloat {
  uint8_t bits;

  constexpr operator float() const { return widen(); }
  constexpr Half widen() const { return {static_cast<uint16_t>(bits << 7)}; }
};

enum class ScaleType : uint8_t { half, exponent, minifloat };

template <ScaleType kType>
using Scale = std::tuple_element_t<static_cast<size_t>(kType), std::tuple<Half, Exponent, Minifloat>>;

// Runs of weights that each have an integer scale, and perhaps a minimum.
struct Groups {
  int weights = 0;  // 0 if a block has no groups
  int bits = 0;     // of a stored factor
  int step = 1;     // a group's scale = step * its factor - bias; a minimum is its factor
  int bias = 0;

  template <typename Integer>
  constexpr Integer scale(Integer factor) const {
    return step * factor - bias;
  }
};

// A table whose entries give the low three bits of several codes at once. A sign is each code's fourth.
struct Codebook {
  const uint32_t* entries = nullptr;  // byte i: code i in its low half, code i + 4 in its high half
  int entry_weights = 0;              // 4 or 8
  int index_bits = 0;
  // The signs that differ among 32 weights: all 32; 28, if each eight hold an even number of set ones;
  // or 4 or 1, if 8 or 32 weights share one.
  int sign_bits = 0;
};

using Levels = std::array<int8_t, 16>;

struct Coding {
  int weights;         // in a block; activations are quantised in blocks of the same size
  int bits;            // of a code
  int bias = 0;        // a code's level is code - bias,
  Levels levels = {};  // or its entry here
  Groups groups = {};
  bool has_minimum = false;
  ScaleType scale_type = ScaleType::half;
  float unit = 1;
  Codebook codebook = {};
  bool ternary = false;  // codes are at most 2, and stored five to a byte

  constexpr bool has_levels() const { return levels != Levels{}; }
  constexpr bool has_codebook() const { return codebook.entry_weights != 0; }
  constexpr int group_count() const { return groups.weights == 0 ? 0 : weights / groups.weights; }
  constexpr int factor_count() const { return group_count() * (has_minimum ? 2 : 1); }
  constexpr int lowest_level() const { return has_levels() ? std::ranges::min(levels) : -bias; }
  constexpr int highest_level() const {
    return has_levels() ? std::ranges::max(levels) : (1 << bits) - 1 - bias;
  }
};

// A block's codes, as entries of a codebook.
template <const Coding& kCoding>
struct Picks {
  static constexpr Codebook kCodebook = kCoding.codebook;

  std::array<uint16_t, kCoding.weights / kCodebook.entry_weights> indexes;
  std::array<uint8_t, kCoding.weights / 8> signs;  // bit i of byte j belongs to weight 8 * j + i

  int operator[](int weight) const {
    const int place = weight % kCodebook.entry_weights;
    const uint32_t entry = kCodebook.entries[indexes[weight / kCodebook.entry_weights]];
    return (entry >> (place % 4 * 8 + place / 4 * 4) & 7) | (signs[weight / 8] >> weight % 8 & 1) << 3;
  }
};

template <const Coding& kCoding>
using PlainCodes = std::array<uint8_t, kCoding.weights>;

template <const Coding& kCoding>
using CodesOf = std::conditional_t<kCoding.has_codebook(), Picks<kCoding>, PlainCodes<kCoding>>;

template <const Coding& kCoding, typename Codes = CodesOf<kCoding>>
struct Unpacked {
  Scale<kCoding.scale_type> scale;
  Half minimum_scale;                                   // with no groups, the minimum itself
  std::array<uint8_t, kCoding.factor_count()> factors;  // for the groups' scales, then their minimums
  Codes codes;

  void dequantize(float* weights) const {
    constexpr int kGroups = kCoding.group_count();
    constexpr int kRun = kGroups == 0 ? kCoding.weights : kCoding.groups.weights;
    constexpr bool kHasLevels = kCoding.has_levels();
    for (int group = 0; group < kCoding.weights / kRun; ++group) {
      float step = scale * kCoding.unit;
      float minimum = kCoding.has_minimum ? minimum_scale : 0.0F;
      if constexpr (kGroups > 0) step *= kCoding.groups.scale(int{factors[group]});
      if constexpr (kGroups > 0 && kCoding.has_minimum) minimum *= factors[kGroups + group];
      for (int i = group * kRun; i < (group + 1) * kRun; ++i) {
        weights[i] = step * (kHasLevels ? kCoding.levels[codes[i]] : codes[i] - kCoding.bias) - minimum;
      }
    }
  }
};

// Files keep small numbers in two ways. These add them to `values`, from bit `shift` up.

// Byte i holds value i in its lowest kBits, value i + kBytes in the next, and so on.
template <int kBits, int kBytes, typename Value>
void add_strided(const uint8_t* bytes, Value* values, int shift = 0) {
  for (int field = 0; field < 8 / kBits; ++field) {
    for (int i = 0; i < kBytes; ++i) {
      values[field * kBytes + i] |= (bytes[i] >> field * kBits & ((1 << kBits) - 1)) << shift;
    }
  }
}

// Each value's kBits follow the last one's, from the first byte's lowest bit.
template <int kBits, size_t kBytes, typename Value>
void add_consecutive(const std::array<uint8_t, kBytes>& bytes, Value* values, int shift = 0) {
  for (size_t i = 0; i < kBytes; ++i) add_strided<kBits, 1>(&bytes[i], values + i * 8 / kBits, shift);
}

}  // namespace sluice
