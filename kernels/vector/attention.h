// Attention over paged keys and values, the same code for a prompt and for one new token.
//
// The context is taken in cuts at fixed absolute positions, with a running softmax. Positions that
// a query may not see get a weight of exactly zero, and a cut of only such positions changes nothing.
// So a query's bits do not depend on which other queries share the call.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/kernels.h"
#include "kernels/vector/float_tile.h"

namespace sluice::kernels {

template <Isa V>
class Attention {
 public:
  [[gnu::flatten]] static void attend(std::span<const Query> queries, const CachedHead& head) {
    Attention attention(queries, head);
    const int last_page = attention.range(0, queries.size()).last;
    for (int page = attention.range(0, queries.size()).first / kCutPages * kCutPages; page <= last_page;
         page += kCutPages) {
      // Every tile takes its turn at a cut while that is in the nearest cache.
      for_each_tile<kTileTokens>(queries.size(), [&](auto size, int first) {
        attention.template add_cut<size>(first, page, last_page);
      });
    }
    attention.finish();
  }

 private:
  using Floats = typename V::Floats;

  static constexpr int kCutPages = 4;
  static constexpr int kCut = kCutPages * kPageTokens;
  static constexpr int kLineVectors = kPageTokens / V::kLanes;

  // Few queries leave registers for a whole line, and need its many sums to hide latency.
  template <int kQueries>
  static constexpr int kVectors = kQueries <= 2 ? kLineVectors : kPanelVectors;
  template <int kQueries>
  using Tile = FloatTile<V, kQueries, kVectors<kQueries>>;

  struct PageRange {
    int first;
    int last;
  };

  // Scores are in base 2: the scale takes in log2(e).
  Attention(std::span<const Query> queries, const CachedHead& head) : queries_(queries), head_(head) {
    const float scale = std::numbers::log2e_v<float> / std::sqrt(static_cast<float>(head.layout.head_size));
    for (size_t q = 0; q < queries.size(); ++q) {
      for (int i = 0; i < head.layout.head_size; ++i) scaled_[q][i] = queries[q].values[i] * scale;
      std::fill_n(sums_[q], head.layout.strips() * kPageTokens, 0.0F);
      best_[q] = std::numeric_limits<float>::lowest();
      totals_[q] = Floats{};
    }
  }

  // The pages that any of these queries sees.
  PageRange range(int first_query, int count) const {
    int first = std::numeric_limits<int>::max();
    int last = 0;
    for (const Query& query : queries_.subspan(first_query, count)) {
      first = std::min(first, query.first);
      last = std::max(last, query.last);
    }
    return {first / kPageTokens, last / kPageTokens};
  }

  template <int kQueries>
  void add_cut(int first_query, int cut_page, int last_page) {
    const PageRange seen = range(first_query, kQueries);
    const int first_page = std::max(seen.first, cut_page);
    const int pages = std::min(seen.last + 1, cut_page + kCutPages) - first_page;
    if (pages <= 0) return;
    for (int i = 0; i < pages; ++i) score<kQueries>(first_query, head_.page(first_page + i), i * kPageTokens);
    for (int q = 0; q < kQueries; ++q)
      soften(first_query + q, first_page * kPageTokens, pages * kPageTokens, weights_[q]);
    for (int strip = 0; strip < head_.layout.strips(); ++strip)
      mix<kQueries>(first_query, strip, first_page, pages, last_page);
  }

  // weights_ from `column` on = queries . a page's keys. Meanwhile the page's values are fetched.
  template <int kQueries>
  void score(int first_query, const Half* page, int column) {
    for (int token = 0; token < kPageTokens; token += kVectors<kQueries> * V::kLanes) {
      Tile<kQueries> tile;
      tile.accumulate(scaled_[first_query], kMaxHeadSize, page + token, kPageTokens, head_.layout.head_size,
                      page + head_.layout.strip(0));
      tile.for_each(
          [&](int q, int offset, Floats sum) { store<V>(sum, &weights_[q][column + token + offset]); });
    }
  }

  // Turns one query's scores for `count` positions into weights, and moves its running softmax on.
  void soften(int q, int first_position, int count, float* scores) {
    const Query& query = queries_[q];
    const bool sees_all = query.first <= first_position && first_position + count - 1 <= query.last;
    Floats top = splat<V>(best_[q]);
    for (int i = 0; i < count; i += V::kLanes) {
      if (!sees_all) {
        const auto positions = lane_numbers<V>() + (first_position + i);
        const auto seen = positions >= query.first && positions <= query.last;
        store<V>(seen ? load<V>(scores + i) : splat<V>(-std::numeric_limits<float>::infinity()), scores + i);
      }
      top = V::max(top, load<V>(scores + i));
    }
    const float best = max_of<V>(top);
    if (best > best_[q]) {
      const Floats decay = exp2<V>(splat<V>(best_[q] - best));
      for (int i = 0; i < head_.layout.head_size; i += V::kLanes)
        store<V>(load<V>(&sums_[q][i]) * decay, &sums_[q][i]);
      totals_[q] *= decay;
      best_[q] = best;
    }
    Floats total = totals_[q];
    for (int i = 0; i < count; i += V::kLanes) {
      const Floats weights = exp2<V>(load<V>(scores + i) - best);
      store<V>(weights, scores + i);
      total += weights;
    }
    totals_[q] = total;
  }

  // One strip of sums_ += weights_ x the pages' values. Meanwhile the next cut's keys are fetched.
  template <int kQueries>
  void mix(int first_query, int strip, int first_page, int pages, int last_page) {
    for (int element = 0; element < kPageTokens; element += kVectors<kQueries> * V::kLanes) {
      Tile<kQueries> tile;
      for (int i = 0; i < pages; ++i) {
        const Half* values = head_.page(first_page + i) + head_.layout.strip(strip);
        const Half* next_keys = head_.page(std::min(first_page + i + kCutPages, last_page));
        tile.accumulate(&weights_[0][i * kPageTokens], kCut, values + element, kPageTokens, kPageTokens,
                        next_keys + HeadLayout::key(0, strip * kPageTokens));
      }
      tile.for_each([&](int q, int offset, Floats sum) {
        float* sums = &sums_[first_query + q][strip * kPageTokens + element + offset];
        store<V>(load<V>(sums) + sum, sums);
      });
    }
  }

  void finish() const {
    for (size_t q = 0; q < queries_.size(); ++q) {
      const float inverse = 1 / sum_of<V>(totals_[q]);
      for (int i = 0; i < head_.layout.head_size; ++i) queries_[q].output[i] = sums_[q][i] * inverse;
    }
  }

  std::span<const Query> queries_;
  CachedHead head_;
  float best_[kMaxQueries];     // the highest score so far
  Floats totals_[kMaxQueries];  // of the weights so far, by lane
  float scaled_[kMaxQueries][kMaxHeadSize];
  float sums_[kMaxQueries][kMaxHeadSize];  // of the weighted values so far
  float weights_[kTileTokens][kCut];       // one tile's, for one cut
};

}  // namespace sluice::kernels
