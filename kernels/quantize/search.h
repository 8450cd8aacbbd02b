// The search for the scales and codes with which a format comes closest to some weights.
//
// Each group of weights that shares a scale is rounded in some twenty ways. Three sums describe a
// rounding, and make its error a quadratic in the group's step and offset. So the weights are read once for
// each way, and all later choices (the way, the group's integer factors, the block's scales) cost little.
//
// A vector's lanes are different groups: no sum crosses lanes, and every machine makes the same choices.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/half.h"

namespace sluice::quantize {

inline constexpr int kTileWeights = 256;
inline constexpr int kMostGroups = 16;

// Evenly spaced values, from `first` to `last`.
struct Sweep {
  float first;
  float last;
  int count;

  constexpr float operator[](int i) const { return first + (last - first) * i / (count - 1); }
};

// What a format can express: weight = step * level - minimum, with a step and a minimum for each group.
struct Grid {
  int group = 32;  // weights
  int lowest = 0;  // level
  int highest = 0;
  bool non_linear = false;  // the levels are kNonLinearValues, and not every integer
  bool has_minimum = false;
  // Unless this is 0, a tile is one block, whose steps and minimums are two scales times integers of so many
  // bits: unsigned if there are minimums, and signed otherwise.
  int factor_bits = 0;
  // The levels, whole or not, at which to try a group's ends. With a minimum these are its least and its
  // greatest weight, in every pairing. Otherwise the one of largest magnitude tries each level of both.
  // There may be 32 ways in all.
  Sweep bottom{};
  Sweep top{};
};

struct Tile {
  // Of each group, or with factors, of the whole tile in the first place.
  std::array<Half, kMostGroups> scales;
  std::array<Half, kMostGroups> minimum_scales;
  std::array<int8_t, kMostGroups> factors;
  std::array<int8_t, kMostGroups> minimum_factors;
  std::array<uint8_t, kTileWeights> codes;  // 0 is the lowest level
};

// `importance` says how much an error in each weight matters, relative to the others. A weight is 0, or from
// 1e-12 to Half::kMax in size, so that all arithmetic is finite.
Tile search(const Grid& grid, const float* weights, const float* importance);

}  // namespace sluice::quantize
