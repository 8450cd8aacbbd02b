#include "kernels/quantize/quantize.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>

#include "kernels/blocks.h"
#include "kernels/quantize/search.h"

namespace sluice {
namespace {

using quantize::Grid;
using quantize::kTileWeights;
using quantize::Tile;

// The sweeps cover the levels at which the best roundings of real weights were found.
constexpr Grid kFourBits{.lowest = -8, .highest = 7, .bottom = {-8.6F, -6.8F, 8}};
constexpr Grid kFiveBits{.lowest = -16, .highest = 15, .bottom = {-16.5F, -13.8F, 10}};
constexpr Grid kSixBits{
    .group = 16, .lowest = -32, .highest = 31, .factor_bits = 8, .bottom = {-32.3F, -26, 14}};

constexpr Grid non_linear(int factor_bits) {
  return {.non_linear = true, .factor_bits = factor_bits, .bottom = {-138, -102, 8}, .top = {94, 124, 7}};
}

constexpr Grid with_minimum(int bits, int factor_bits) {
  const int highest = (1 << bits) - 1;
  return {.highest = highest,
          .has_minimum = true,
          .factor_bits = factor_bits,
          .bottom = {-0.5F, 0.7F, 5},
          .top = {highest - 0.7F, highest + 0.5F, 5}};
}

// Byte i takes the low four bits of codes i and i + kCount.
template <int kCount>
void join_nibbles(const uint8_t* codes, uint8_t* nibbles) {
  for (int i = 0; i < kCount; ++i) nibbles[i] = (codes[i] & 0x0F) | codes[i + kCount] << 4;
}

// Each `pack` fills a block of zeros from its part of a tile, and is the inverse of the format's `unpack`.
template <typename Small>
  requires(Small::kCoding.weights == 32)
void pack(const Tile& tile, int group, Small& block) {
  const uint8_t* codes = &tile.codes[group * 32];
  block.scale = tile.scales[group];
  join_nibbles<16>(codes, block.nibbles.data());
  if constexpr (requires { block.offset; }) block.offset = Half::from(-tile.minimum_scales[group]);
  if constexpr (requires { block.fifth_bits; }) {
    for (int i = 0; i < 32; ++i) block.fifth_bits[i / 8] |= codes[i] >> 4 << i % 8;
  }
}

template <typename Super>
  requires requires(Super block) { block.header; }
void pack(const Tile& tile, int /*index*/, Super& block) {
  block.header.scale = tile.scales[0];
  block.header.minimum_scale = tile.minimum_scales[0];
  const auto& steps = tile.factors;
  const auto& minimums = tile.minimum_factors;
  for (int i = 0; i < 4; ++i) {
    block.header.factors[i] = steps[i] | steps[i + 4] >> 4 << 6;
    block.header.factors[i + 4] = minimums[i] | minimums[i + 4] >> 4 << 6;
    block.header.factors[i + 8] = (steps[i + 4] & 0x0F) | minimums[i + 4] << 4;
    join_nibbles<32>(&tile.codes[i * 64], &block.nibbles[i * 32]);
  }
  if constexpr (requires { block.fifth_bits; }) {
    for (int group = 0; group < 8; ++group) {
      for (int i = 0; i < 32; ++i) block.fifth_bits[i] |= tile.codes[group * 32 + i] >> 4 << group;
    }
  }
}

void pack(const Tile& tile, int /*index*/, Q6_K& block) {
  block.scale = tile.scales[0];
  block.group_scales = tile.factors;
  for (int half = 0; half < 2; ++half) {
    const uint8_t* codes = &tile.codes[half * 128];
    join_nibbles<64>(codes, &block.nibbles[half * 64]);
    for (int pair = 0; pair < 4; ++pair) {
      for (int i = 0; i < 32; ++i) block.top_bits[half * 32 + i] |= codes[pair * 32 + i] >> 4 << 2 * pair;
    }
  }
}

void pack(const Tile& tile, int /*index*/, IQ4_XS& block) {
  block.scale = tile.scales[0];
  for (int group = 0; group < 8; ++group) {
    const int factor = tile.factors[group] + 32;
    block.scale_nibbles[group / 2] |= (factor & 0x0F) << group % 2 * 4;
    block.scale_tops |= factor >> 4 << 2 * group;
    join_nibbles<16>(&tile.codes[group * 32], &block.nibbles[group * 16]);
  }
}

template <typename Stored>
void search_row(const Grid& grid, std::span<const float> weights, std::span<const float> importance,
                std::byte* row) {
  for (size_t first = 0; first < weights.size(); first += kTileWeights) {
    const size_t count = std::min<size_t>(kTileWeights, weights.size() - first);
    std::array<float, kTileWeights> padded{};
    std::array<float, kTileWeights> padded_importance;
    padded_importance.fill(1);
    // Far below any format's least step, and where the search's reciprocals would overflow.
    for (size_t i = 0; i < count; ++i)
      padded[i] = std::abs(weights[first + i]) < 1e-12F ? 0 : weights[first + i];
    std::copy_n(&importance[first], count, padded_importance.begin());
    const Tile tile = quantize::search(grid, padded.data(), padded_importance.data());
    for (size_t i = 0; i < count / Stored::kCoding.weights; ++i, row += sizeof(Stored)) {
      Stored block{};
      pack(tile, static_cast<int>(i), block);
      std::memcpy(row, &block, sizeof(block));
    }
  }
}

// Magnitudes order as their bits do, with a NaN above them all, and a maximum of integers vectorises.
float largest_magnitude(std::span<const float> weights) {
  int32_t largest = 0;
  for (const float weight : weights) largest = std::max(largest, std::bit_cast<int32_t>(std::abs(weight)));
  return std::bit_cast<float>(largest);
}

// Eight bits need no search: their error is no more than that of the activations which they multiply.
Q8_0 round_block(const float* weights) {
  const float scale = largest_magnitude({weights, 32}) / 127;
  Q8_0 block{.scale = Half::from(scale), .values = {}};
  if (!std::isnormal(scale)) return block;
  const float inverse = 1 / scale;
  for (int i = 0; i < 32; ++i) {
    // std::round, in a form that vectorises: halves go away from zero, as GGUF's own tools have it.
    const float value = weights[i] * inverse;
    block.values[i] = static_cast<int8_t>(static_cast<int>(value + std::copysign(0x1.fffffep-2F, value)));
  }
  return block;
}

void round_row(std::span<const float> weights, std::byte* row) {
  for (size_t i = 0; i < weights.size() / 32; ++i) {
    const Q8_0 block = round_block(&weights[i * 32]);
    std::memcpy(row + i * sizeof(block), &block, sizeof(block));
  }
}

void write_row(Format format, std::span<const float> weights, std::span<const float> importance,
               std::byte* row) {
  switch (format) {
    case Format::q8_0: return round_row(weights, row);
    case Format::q4_0: return search_row<Q4_0>(kFourBits, weights, importance, row);
    case Format::q5_0: return search_row<Q5_0>(kFiveBits, weights, importance, row);
    case Format::q5_1: return search_row<Q5_1>(with_minimum(5, 0), weights, importance, row);
    case Format::iq4_nl: return search_row<IQ4_NL>(non_linear(0), weights, importance, row);
    case Format::q4_k: return search_row<Q4_K>(with_minimum(4, 6), weights, importance, row);
    case Format::q5_k: return search_row<Q5_K>(with_minimum(5, 6), weights, importance, row);
    case Format::q6_k: return search_row<Q6_K>(kSixBits, weights, importance, row);
    case Format::iq4_xs: return search_row<IQ4_XS>(non_linear(6), weights, importance, row);
    default: throw std::logic_error("no quantiser for this format");
  }
}

}  // namespace

bool quantize_row(Format format, std::span<const float> weights, std::span<const float> importance,
                  std::byte* row) {
  if (!(largest_magnitude(weights) <= Half::kMax)) return false;
  write_row(format, weights, importance, row);
  return true;
}

}  // namespace sluice
