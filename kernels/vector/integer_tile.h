// The register tile of quantised products: one block of a panel times a few tokens.
//
// Within a block all sums are exact integers. Each block then adds one float to each product, in
// the order of the blocks, so a product's bits do not depend on the tile's size.
#pragma once

#include "kernels/vector/input_block.h"
#include "kernels/vector/packed_block.h"

namespace sluice::kernels {

// A block's scales, widened once for all of its tiles.
template <Isa V, Coding kCoding>
struct BlockScales {
  static constexpr int kGroups = kCoding.groups();

  typename V::Floats scale[kPanelVectors];
  typename V::Floats minimum_scale[kPanelVectors];
  typename V::Ints multipliers[std::max(kGroups, 1)][kPanelVectors];
  typename V::Ints minimum_pairs[std::max(kGroups / 2, 1)][kPanelVectors];

  explicit BlockScales(const PackedBlock<V, kCoding>& block) {
#pragma GCC unroll 2
    for (int v = 0; v < kPanelVectors; ++v) {
      scale[v] = V::load(&block.scales[0][v * V::kLanes]);
      if constexpr (kGroups > 0) {
#pragma GCC unroll 16
        for (int group = 0; group < kGroups; ++group) {
          multipliers[group][v] = V::multiplier(block.factors.quads(group / 4, v), group % 4);
        }
      }
      if constexpr (kCoding.has_minimum) {
        minimum_scale[v] = -V::load(&block.scales[1][v * V::kLanes]);
#pragma GCC unroll 8
        for (int pair = 0; pair < kGroups / 2; ++pair) {
          minimum_pairs[pair][v] =
              block.factors.quads(kGroups / 4 + pair / 2, v) >> pair % 2 * 8 & 0x00FF00FF;
        }
      }
    }
  }
};

// One digit of one quad of codes, for each row of a vector.
template <Isa V, int kBits>
typename V::Ints digits(const Stripe<V, kBits>& stripe, int digit, int quad, int vector) {
  const auto codes = stripe.quads(quad, vector);
  return kDigits<V, kBits> == 1 ? codes : codes >> digit * 4 & 0x0F0F0F0F;
}

// A stripe with its digits spread out to a byte each, which pays once several tiles will read them.
template <Isa V, int kBits>
struct ExpandedStripe {
  typename V::Ints values[kDigits<V, kBits>][kStripeQuads][kPanelVectors];

  void expand(const Stripe<V, kBits>& stripe) {
#pragma GCC unroll 8
    for (int quad = 0; quad < kStripeQuads; ++quad) {
      for (int v = 0; v < kPanelVectors; ++v) {
        for (int digit = 0; digit < kDigits<V, kBits>; ++digit)
          values[digit][quad][v] = digits(stripe, digit, quad, v);
      }
    }
  }
};

template <Isa V, int kBits>
typename V::Ints digits(const ExpandedStripe<V, kBits>& stripe, int digit, int quad, int vector) {
  return stripe.values[digit][quad][vector];
}

template <Isa V, Coding kCoding, int kTokens>
class IntegerTile {
 public:
  using Input = InputBlock<V, kCoding>;

  IntegerTile(const BlockScales<V, kCoding>& scales, const Input* inputs)
      : scales_(scales), inputs_(inputs) {}

  // `codes` is the block's stripe number `stripe`, packed or expanded.
  template <typename Codes>
  void add_stripe(const Codes& codes, int stripe) {
    constexpr int kStripeRuns = kStripeQuads / Run::kQuads;
#pragma GCC unroll 2
    for (int digit = 0; digit < Run::kDigitCount; ++digit) {
#pragma GCC unroll 2
      for (int run = 0; run < kStripeRuns; ++run) {
        add_run(codes, run * Run::kQuads, stripe * kStripeRuns + run, digit);
      }
    }
  }

  // products [kTokens, panel rows] += the block's.
  void finish(float* products) const {
#pragma GCC unroll 8
    for (int token = 0; token < kTokens; ++token) {
#pragma GCC unroll 2
      for (int v = 0; v < kPanelVectors; ++v) {
        auto sum = to_floats<V>(totals_[token][v]) * scales_.scale[v];
        if constexpr (kCoding.has_minimum) {
          sum = V::multiply_add(to_floats<V>(minimums(token, v)), scales_.minimum_scale[v], sum);
        }
        float* product = products + token * kPanelRows<V> + v * V::kLanes;
        store<V>(V::multiply_add(sum, splat<V>(inputs_[token].scale), load<V>(product)), product);
      }
    }
  }

 private:
  using Ints = typename V::Ints;
  using Run = Runs<V, kCoding>;

  template <typename Codes>
  void add_run(const Codes& codes, int first_quad, int run, int digit) {
    asm volatile("" ::: "memory");  // inputs are cheaper to load again than to keep from the last run
    const bool biased = kCoding.bias != 0 && digit == Run::kDigitCount - 1;
    Ints partials[kTokens][kPanelVectors];
#pragma GCC unroll 8
    for (int quad = 0; quad < Run::kQuads; ++quad) {
      Ints weights[kPanelVectors];
      for (int v = 0; v < kPanelVectors; ++v) weights[v] = digits(codes, digit, first_quad + quad, v);
#pragma GCC unroll 8
      for (int token = 0; token < kTokens; ++token) {
        const Ints input = splat_quad<V>(&inputs_[token].values[run * Run::kColumns + quad * 4]);
        for (int v = 0; v < kPanelVectors; ++v) {
          Ints& partial = partials[token][v];
          if (quad == 0 && biased) partial = splat_quad<V>(&inputs_[token].offsets[run]);
          partial = quad == 0 && !biased ? V::dot(weights[v], input) : V::dot(partial, weights[v], input);
        }
      }
    }
#pragma GCC unroll 2
    for (int v = 0; v < kPanelVectors; ++v) {
      const Ints factor = multiplier(run, digit, v);
#pragma GCC unroll 8
      for (int token = 0; token < kTokens; ++token) {
        totals_[token][v] = V::add_scaled(totals_[token][v], partials[token][v], factor);
      }
    }
  }

  Ints multiplier(int run, int digit, int v) const {
    if constexpr (kCoding.group == 0) {
      return V::multiplier(1 << digit * 4);
    } else {
      static_assert(Run::kDigitCount == 1);
      return scales_.multipliers[run / (kCoding.group / Run::kColumns)][v];
    }
  }

  // The sum over the groups of minimum * the sum of the group's inputs.
  Ints minimums(int token, int v) const {
    constexpr int kPairs = kCoding.groups() / 2;
    Ints sum{};
#pragma GCC unroll 8
    for (int pair = 0; pair < kPairs; ++pair) {
      sum = V::dot_pairs(sum, scales_.minimum_pairs[pair][v], splat_quad<V>(&inputs_[token].offsets[pair]));
    }
    return sum;
  }

  const BlockScales<V, kCoding>& scales_;
  const Input* inputs_;
  Ints totals_[kTokens][kPanelVectors] = {};
};

}  // namespace sluice::kernels
