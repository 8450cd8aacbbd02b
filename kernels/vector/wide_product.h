// Levels of eight bits times many tokens, for instruction sets whose byte products would overflow.
//
// Both sides are widened to 16 bits, and multiplied by Winograd's rule for inner products:
//
//   w0 * a0 + w1 * a1 = (w0 + a1) * (w1 + a0) - w0 * w1 - a0 * a1
//
// The last two terms are each worked out once, so half of the multiplications become additions, for
// which there are more units. The integers are exact, and so the bits are those of `IntegerTile`.
#pragma once

#include "kernels/vector/integer_tile.h"

namespace sluice::kernels {

template <Isa V, Sums kSums>
class WideProduct {
  using Ints = typename V::Ints;
  using Shorts = Lanes<V, int16_t>;

  static constexpr int kQuads = kSums.weights / 4;

  // The even and the odd bytes of quads.
  static Shorts evens(Ints quads) { return Shorts(quads) << 8 >> 8; }
  static Shorts odds(Ints quads) { return Shorts(quads) >> 8; }

 public:
  struct Input {
    int32_t pairs[2][kQuads];  // each quad's even values, and its odd ones
    float scale;
    int32_t start;  // minus the sum of even * odd

    void quantize(const float* activations, int /*raise*/) {
      int32_t rounded[kSums.weights];
      scale = round_to_8_bits<V>(activations, rounded);
      Ints crossed{};
      for (int quad = 0; quad < kQuads; quad += V::kLanes) {
        int16_t halves[2][2 * V::kLanes];
        for (int i = 0; i < 2 * V::kLanes; ++i) {
          halves[0][i] = static_cast<int16_t>(rounded[quad * 4 + 2 * i]);
          halves[1][i] = static_cast<int16_t>(rounded[quad * 4 + 2 * i + 1]);
        }
        for (int half = 0; half < 2; ++half) store_ints<V>(load_ints<V>(halves[half]), &pairs[half][quad]);
        crossed = V::dot_pairs(crossed, load_ints<V>(halves[0]), load_ints<V>(halves[1]));
      }
      start = -reduce<V>(crossed, std::plus());
    }
  };

  template <typename Block>
  explicit WideProduct(const Block& block) {
    block.widen(scales_);
    block.for_each_signed([&](int stripe, int quad, int v, Ints levels) {
      Shorts* pair = weights_[stripe * kStripeColumns / 4 + quad][v];
      pair[0] = evens(levels);
      pair[1] = odds(levels);
      if constexpr (kSums.groups > 0) {
        static_assert(kSums.groups == stripe_count(kSums.weights));
        for (int i = 0; i < 2; ++i) pair[i] *= Shorts(scales_.multipliers[stripe][0][v]);
      }
      crossed_[v] = V::dot_pairs(crossed_[v], Ints(pair[0]), Ints(pair[1]));
    });
  }

  // products [tokens, panel rows] += the block's.
  [[gnu::flatten, gnu::noinline]] void add(std::span<const Input> inputs, Lookahead ahead,
                                           float* products) const {
    for_each_tile<kTokensAtOnce>(inputs.size(), [&](auto size, int first) {
      add_tile<size>(&inputs[first], first == 0 ? &ahead : nullptr, products + first * kPanelRows<V>);
    });
  }

 private:
  static constexpr int kTokensAtOnce = 4;  // a quad of weights takes two registers for each vector
  static constexpr int kStripes = stripe_count(kSums.weights);

  template <int kTokens>
  void add_tile(const Input* inputs, const Lookahead* ahead, float* products) const {
    Ints totals[kTokens][kPanelVectors];
    for_each_sum<kTokens>(
        [&](int token, int v) { totals[token][v] = splat_quad<V>(&inputs[token].start) - crossed_[v]; });
#pragma GCC unroll 1
    for (int stripe = 0; stripe < kStripes; ++stripe) {
      if (ahead != nullptr) ahead->fetch(stripe, kStripes);
#pragma GCC unroll 8
      for (int i = 0; i < kQuads / kStripes; ++i) {
        const int quad = stripe * (kQuads / kStripes) + i;
        Shorts weights[kPanelVectors][2];
        for (int v = 0; v < kPanelVectors; ++v) {
          weights[v][0] = weights_[quad][v][0];
          weights[v][1] = weights_[quad][v][1];
          asm volatile(""
                       : "+x"(weights[v][0]),
                         "+x"(weights[v][1]));  // or they are loaded again for each token
        }
        for_each_sum<kTokens>([&](int token, int v) {
          const Shorts first = weights[v][0] + Shorts(splat_quad<V>(&inputs[token].pairs[1][quad]));
          const Shorts second = weights[v][1] + Shorts(splat_quad<V>(&inputs[token].pairs[0][quad]));
          totals[token][v] = V::dot_pairs(totals[token][v], Ints(first), Ints(second));
        });
      }
    }
    for_each_sum<kTokens>([&](int token, int v) {
      add_product<V>(to_floats<V>(totals[token][v]) * scales_.scale[v], inputs[token].scale,
                     products + token * kPanelRows<V> + v * V::kLanes);
    });
  }

  BlockScales<V, kSums> scales_;
  Shorts weights_[kQuads][kPanelVectors][2];  // even and odd, times their group's scale
  Ints crossed_[kPanelVectors] = {};  // the sum of even * odd; it may wrap, as the totals may on the way
};

}  // namespace sluice::kernels
