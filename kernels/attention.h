// The kernels that write the cache and attend to it.
//
// The context is taken in cuts at fixed absolute positions. Each cut is summarised on its own, and a
// query's summaries are merged in order. So its bits depend neither on which other queries read a cut
// with it, nor on which thread does so.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "kernels/kv_layout.h"

namespace sluice::kernels {

inline constexpr int kMaxHeadSize = 256;
inline constexpr int kCutPages = 8;
inline constexpr int kCutTokens = kCutPages * kPageTokens;

// One head of one token, which attends to the positions from `first` to `last`, both included.
struct alignas(64) Query {
  // As `prepare` leaves them, for the keys' type.
  union {
    float numbers[kMaxHeadSize];
    int32_t pairs[kMaxHeadSize / 2];
  };
  float unit;  // turns a product with a key into a score, which is a logarithm in base 2
  int first;
  int last;
};

// What a query has seen of some positions. Each has the weight 2 ^ (its score - best).
struct alignas(64) Summary {
  float sums[kMaxHeadSize];  // of the weighted values
  float total;               // of the weights
  float best;                // the highest score

  void clear(const HeadLayout& layout) {
    std::fill_n(sums, layout.padded_size(), 0.0F);
    total = 0;
    best = std::numeric_limits<float>::lowest();
  }
};

// One head in some consecutive pages of one cut.
struct Cut {
  int first_page;  // in the sequence
  int pages;
  std::array<const std::byte*, kCutPages> heads;
};

struct AttentionKernels {
  // Writes one token's key and value into a head's part of a page. What is stored is always finite, so
  // that a page's stale tokens, which get a weight of zero, add exactly nothing. Zeros give zero bytes.
  void (*cache)(const HeadLayout& layout, const float* key, const float* value, int token, std::byte* head);
  // Sets all of a query but its positions. Scores are scaled by 1 / sqrt(head_size).
  void (*prepare)(const HeadLayout& layout, const float* head, Query& query);
  // Merges what each query sees of `cut` into its summary, and starts fetching `next` from memory.
  void (*attend)(const HeadLayout& layout, std::span<const Query> queries, const Cut& cut, const Cut& next,
                 Summary* summaries);
  // If `cut` was clear before one call of `attend`, this gives the bits of making that call on `summary`.
  void (*merge)(const HeadLayout& layout, const Summary& cut, Summary& summary);
  // Writes the weighted mean of the values [head_size].
  void (*finish)(const HeadLayout& layout, const Summary& summary, float* output);
};

}  // namespace sluice::kernels
