// The register tile of quantised products: one block of a panel times a few tokens.
//
// Within a block all sums are exact integers. Each block then adds one float to each product, in
// the order of the blocks, so a product's bits do not depend on the tile's size.
#pragma once

#include "kernels/vector/input_block.h"

namespace sluice::kernels {

// A block's scales, widened once for all of its tiles.
template <Isa V, Sums kSums>
struct BlockScales {
  typename V::Floats scale[kPanelVectors];
  typename V::Floats minimum_scale[kPanelVectors];
  typename V::Ints multipliers[std::max(kSums.groups, 1)][kSums.digits][kPanelVectors];
  typename V::Ints minimum_pairs[std::max(kSums.minimum_pairs(), 1)][kPanelVectors];
};

// Asks for the weights that follow a block in memory, a share at a time: all at once would stall the
// arithmetic.
struct Lookahead {
  std::span<const std::byte> block;

  [[gnu::always_inline]] void fetch(int share, int shares) const {
    const size_t bytes = block.size() / shares;
    for (size_t offset = 0; offset < bytes; offset += kCacheLine) {
      __builtin_prefetch(block.data() + kPrefetchBytes + share * bytes + offset);
    }
  }
};

// Calls `body(token, vector)` for each register of a tile.
template <int kTokens, typename Body>
[[gnu::always_inline]] inline void for_each_sum(const Body& body) {
#pragma GCC unroll 8
  for (int token = 0; token < kTokens; ++token) {
#pragma GCC unroll 2
    for (int v = 0; v < kPanelVectors; ++v) body(token, v);
  }
}

template <Isa V>
void add_product(typename V::Floats sum, float input_scale, float* product) {
  store<V>(V::multiply_add(sum, splat<V>(input_scale), load<V>(product)), product);
}

template <Isa V, Sums kSums, int kTokens>
class IntegerTile {
 public:
  using Input = InputBlock<V, kSums>;

  IntegerTile(const BlockScales<V, kSums>& scales, const Input* inputs) : scales_(scales), inputs_(inputs) {}

  template <typename Block>
  void add_stripe(const Block& block, int stripe) {
#pragma GCC unroll 2
    for (int digit = 0; digit < kSums.digits; ++digit) {
#pragma GCC unroll 4
      for (int run = 0; run < kStripeRuns; ++run) add_run(block, stripe, run, digit);
    }
  }

  // products [kTokens, panel rows] += the block's.
  void finish(float* products) const {
    for_each_sum<kTokens>([&](int token, int v) {
      auto sum = to_floats<V>(totals_[token][v]) * scales_.scale[v];
      if constexpr (kSums.has_minimum) {
        sum = V::multiply_add(to_floats<V>(minimums(token, v)), scales_.minimum_scale[v], sum);
      }
      add_product<V>(sum, inputs_[token].scale, products + token * kPanelRows<V> + v * V::kLanes);
    });
  }

 private:
  using Ints = typename V::Ints;

  static constexpr int kStripeRuns = stripe_quads(kSums.weights) / kSums.run_quads;

  template <typename Block>
  void add_run(const Block& block, int stripe, int stripe_run, int digit) {
    // Several tokens' inputs are cheaper to load again than to keep from the last run.
    if constexpr (kTokens > 1) asm volatile("" ::: "memory");
    const int run = stripe * kStripeRuns + stripe_run;
    const bool raised = kSums.raised && digit == kSums.digits - 1;
    Ints partials[kTokens][kPanelVectors];
#pragma GCC unroll 8
    for (int quad = 0; quad < kSums.run_quads; ++quad) {
      Ints weights[kPanelVectors];
      for (int v = 0; v < kPanelVectors; ++v)
        weights[v] = block.digits(stripe, digit, stripe_run * kSums.run_quads + quad, v);
#pragma GCC unroll 8
      for (int token = 0; token < kTokens; ++token) {
        const Ints input = splat_quad<V>(&inputs_[token].values[run * kSums.run_columns() + quad * 4]);
        for (int v = 0; v < kPanelVectors; ++v) {
          Ints& partial = partials[token][v];
          if (quad == 0 && raised) partial = splat_quad<V>(&inputs_[token].offsets[run]);
          partial = quad == 0 && !raised ? V::dot(weights[v], input) : V::dot(partial, weights[v], input);
        }
      }
    }
#pragma GCC unroll 2
    for (int v = 0; v < kPanelVectors; ++v) {
      const Ints factor = multiplier(stripe, stripe_run, digit, v);
#pragma GCC unroll 8
      for (int token = 0; token < kTokens; ++token) {
        totals_[token][v] = V::add_scaled(totals_[token][v], partials[token][v], factor);
      }
    }
  }

  Ints multiplier(int stripe, int stripe_run, int digit, int v) const {
    if constexpr (kSums.groups == 0) {
      return V::multiplier(Ints{} + (1 << digit * 4));
    } else {
      constexpr int kStripeGroups = kSums.groups / stripe_count(kSums.weights);
      return scales_.multipliers[stripe * kStripeGroups + stripe_run * kStripeGroups / kStripeRuns][digit][v];
    }
  }

  // The sum over the groups of minimum * the sum of the group's inputs.
  Ints minimums(int token, int v) const {
    if constexpr (kSums.groups == 0) return splat_quad<V>(inputs_[token].offsets) << 16 >> 16;
    constexpr int kPairs = kSums.minimum_pairs();
    Ints sum{};
#pragma GCC unroll 8
    for (int pair = 0; pair < kPairs; ++pair) {
      sum = V::dot_pairs(sum, scales_.minimum_pairs[pair][v], splat_quad<V>(&inputs_[token].offsets[pair]));
    }
    return sum;
  }

  const BlockScales<V, kSums>& scales_;
  const Input* inputs_;
  Ints totals_[kTokens][kPanelVectors] = {};
};

// products [tokens, panel rows] += one block's. `block` gives its `digits`.
template <Isa V, Sums kSums, typename Block>
void add_tiles(const Block& block, const BlockScales<V, kSums>& scales,
               std::span<const InputBlock<V, kSums>> inputs, Lookahead ahead, float* products) {
  constexpr int kStripes = stripe_count(kSums.weights);
  for_each_tile<kTileTokens>(inputs.size(), [&](auto size, int first) {
    IntegerTile<V, kSums, size> tile(scales, &inputs[first]);
#pragma GCC unroll 1
    for (int stripe = 0; stripe < kStripes; ++stripe) {
      if (first == 0) ahead.fetch(stripe, kStripes);
      tile.add_stripe(block, stripe);
    }
    tile.finish(products + first * kPanelRows<V>);
  });
}

}  // namespace sluice::kernels
