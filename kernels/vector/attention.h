// Attention over one cut of the cache: the same code for a prompt and for one new token, and for every
// type. kernels/attention.h says what each kernel computes.
//
// Queries go through the cut in tiles. Positions that a query may not see get a weight of exactly zero, so
// it makes no difference how many of them its tile covers.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/attention.h"
#include "kernels/vector/kv_head.h"
#include "kernels/vector/kv_tile.h"

namespace sluice::kernels {

template <Isa V>
class Attention {
  using Floats = typename V::Floats;

  static constexpr int kPageVectors = kPageTokens / V::kLanes;
  static constexpr int kCutBlocks = 2 * kCutPages * kMaxHeadSize / kBlockSide;
  static constexpr int kLeadBlocks = 8;  // by which fetching is ahead of use

  // Some neighbours in blocks_.
  template <typename Block>
  struct Run {
    const std::byte* const* first;

    const Block& operator[](int i) const { return *reinterpret_cast<const Block*>(first[i]); }
    const std::byte* ahead(int i) const { return first[i + kLeadBlocks]; }
  };

  [[gnu::flatten]] static void prepare(const HeadLayout& layout, const float* numbers, Query& query) {
    const KvHead<V> head(numbers, layout.head_size, layout.key_turn());
    query.unit = std::numbers::log2e_v<float> / std::sqrt(static_cast<float>(layout.head_size));
    if (layout.types.keys == KvType::f16) {
      for (int i = 0; i < layout.padded_size(); i += V::kLanes) store<V>(head.at(i), query.numbers + i);
    } else {
      query.unit *= round_to_pairs<V>(layout.padded_size(), [&](int i) { return head.at(i); }, query.pairs);
    }
  }

  [[gnu::flatten]] static void attend(const HeadLayout& layout, std::span<const Query> queries,
                                      const Cut& cut, const Cut& next, Summary* summaries) {
    Attention attention(layout, cut, next);
    for_each_tile<kTileTokens>(queries.size(), [&](auto size, int first) {
      attention.template attend_tile<size>(&queries[first], summaries + first);
    });
  }

  [[gnu::flatten]] static void merge(const HeadLayout& layout, const Summary& cut, Summary& summary) {
    const float decay = exp2<V>(splat<V>(std::min(summary.best - cut.best, 0.0F)))[0];
    const float gain = exp2<V>(splat<V>(std::min(cut.best - summary.best, 0.0F)))[0];
    for (int i = 0; i < layout.padded_size(); i += V::kLanes)
      store<V>(load<V>(summary.sums + i) * decay + load<V>(cut.sums + i) * gain, summary.sums + i);
    summary.total = summary.total * decay + cut.total * gain;
    summary.best = std::max(summary.best, cut.best);
  }

  [[gnu::flatten]] static void finish(const HeadLayout& layout, const Summary& summary, float* output) {
    KvHead<V>(summary.sums, layout.padded_size(), layout.value_turn())
        .scale_into(1 / summary.total, layout.head_size, output);
  }

  Attention(const HeadLayout& layout, const Cut& cut, const Cut& next) : layout_(layout), cut_(cut) {
    const int blocks = layout.blocks();
    const size_t key_bytes = block_bytes(layout.types.keys);
    const size_t value_bytes = block_bytes(layout.types.values);
    const std::byte** end = blocks_;
    for (const Cut* which : {&cut, &next}) {
      const auto heads = std::span(which->heads).first(which->pages);
      for (const std::byte* head : heads) {
        for (int i = 0; i < blocks; ++i) *end++ = head + i * key_bytes;
      }
      for (int i = 0; i < blocks; ++i) {
        for (const std::byte* head : heads) *end++ = head + blocks * key_bytes + i * value_bytes;
      }
    }
    std::fill_n(end, kLeadBlocks, end[-1]);
  }

  template <int kQueries>
  void attend_tile(const Query* queries, Summary* summaries) {
    const std::span tile(queries, kQueries);
    int first = std::numeric_limits<int>::max();
    int last = 0;
    for (const Query& query : tile) {
      first = std::min(first, query.first);
      last = std::max(last, query.last);
    }
    first_page_ = std::max(first / kPageTokens - cut_.first_page, 0);
    pages_ = std::min(last / kPageTokens + 1 - cut_.first_page, cut_.pages) - first_page_;

    with_block_of(layout_.types.keys, [&](auto block) { score<kQueries>(block, queries); });
    for (int q = 0; q < kQueries; ++q) soften(queries[q], weights_[q], seen_[q]);
    with_block_of(layout_.types.values, [&](auto block) { mix<kQueries>(block); });
    for (int q = 0; q < kQueries; ++q) merge(layout_, seen_[q], summaries[q]);
  }

  // weights_ = queries . keys
  template <int kQueries, typename Block>
  [[gnu::noinline, gnu::flatten]] void score(std::type_identity<Block> /*type*/, const Query* queries) {
    using Tile = KvTile<V, kQueries, Block>;
    const int blocks = layout_.blocks();
    for (int page = 0; page < pages_; ++page) {
      const Run<Block> keys{blocks_ + (first_page_ + page) * blocks};
      const auto place = [&](int q, int token) { return &weights_[q][page * kPageTokens + token]; };
      for (int lane = 0; lane < kBlockSide; lane += Tile::kLanes) {
        if constexpr (kCoded<Block>) {
          for (int i = 0; i < blocks; ++i) {
            Tile tile(lane);
            tile.accumulate([&](int q) { return queries[q].pairs + i * kBlockPairs; }, keys[i],
                            keys.ahead(i));
            tile.for_each([&](int q, int token, Floats sums) {
              const Floats before = i == 0 ? Floats{} : load<V>(place(q, token));
              store<V>(V::multiply_add(sums, V::load(keys[i].scales + token), before), place(q, token));
            });
          }
        } else {
          Tile tile(lane);
          for (int i = 0; i < blocks; ++i)
            tile.accumulate([&](int q) { return queries[q].numbers + i * kBlockSide; }, keys[i],
                            keys.ahead(i));
          tile.for_each([&](int q, int token, Floats sums) { store<V>(sums, place(q, token)); });
        }
      }
    }
  }

  // Turns one query's products with the keys into weights, and starts its summary.
  [[gnu::noinline, gnu::flatten]] void soften(const Query& query, float* weights, Summary& summary) const {
    const int start = (cut_.first_page + first_page_) * kPageTokens;
    const int count = pages_ * kPageTokens;
    const float unseen = -std::numeric_limits<float>::infinity();
    std::fill(weights, weights + std::clamp(query.first - start, 0, count), unseen);
    std::fill(weights + std::clamp(query.last + 1 - start, 0, count), weights + count, unseen);

    Floats tops = splat<V>(std::numeric_limits<float>::lowest());
    for (int i = 0; i < count; i += 2 * V::kLanes)
      tops = V::max(tops, V::max(load<V>(weights + i), load<V>(weights + i + V::kLanes)));
    const float top = max_of<V>(tops);
    const float unit = query.unit;
    Floats totals{};
    for (float* page = weights; page < weights + count; page += kPageTokens) {
      Floats some[kPageVectors];
      for (int v = 0; v < kPageVectors; ++v) some[v] = (load<V>(page + v * V::kLanes) - top) * unit;
      exp2_in_place<V>(some);
      for (int v = 0; v < kPageVectors; ++v) {
        store<V>(some[v], page + v * V::kLanes);
        totals += some[v];
      }
    }
    summary.total = sum_of<V>(totals);
    summary.best = top * unit;
  }

  // seen_'s sums = weights_ x values
  template <int kQueries, typename Block>
  [[gnu::noinline, gnu::flatten]] void mix(std::type_identity<Block> /*type*/) {
    using Tile = KvTile<V, kQueries, Block>;
    for (int i = 0; i < layout_.blocks(); ++i) {
      const Run<Block> values{blocks_ + (layout_.blocks() + i) * cut_.pages + first_page_};
      if constexpr (kCoded<Block>) round_weights(kQueries, values);
      for (int lane = 0; lane < kBlockSide; lane += Tile::kLanes) {
        Tile tile(lane);
        for (int page = 0; page < pages_; ++page) {
          if constexpr (kCoded<Block>) {
            tile.accumulate([&](int q) { return &pairs_[q][page * kBlockPairs]; }, values[page],
                            values.ahead(page));
          } else {
            tile.accumulate([&](int q) { return &weights_[q][page * kPageTokens]; }, values[page],
                            values.ahead(page));
          }
        }
        tile.for_each([&](int q, int element, Floats sums) {
          store<V>(kCoded<Block> ? sums * units_[q] : sums, &seen_[q].sums[i * kBlockSide + element]);
        });
      }
    }
  }

  // A value's scale belongs to a depth of its block, and so goes into the weight.
  template <typename Block>
  [[gnu::noinline, gnu::flatten]] void round_weights(int queries, Run<Block> values) {
    alignas(kCacheLine) float scales[kCutTokens];
    for (int page = 0; page < pages_; ++page) {
      for (int i = 0; i < kPageTokens; i += V::kLanes)
        store<V>(V::load(values[page].scales + i), scales + page * kPageTokens + i);
    }
    for (int q = 0; q < queries; ++q) {
      const auto scaled = [&](int i) { return load<V>(weights_[q] + i) * load<V>(scales + i); };
      units_[q] = round_to_pairs<V>(pages_ * kPageTokens, scaled, pairs_[q]);
    }
  }

  const HeadLayout& layout_;
  const Cut& cut_;
  // In the order of use: keys [page, block], then values [block, page], and the same for the next cut.
  const std::byte* blocks_[2 * kCutBlocks + kLeadBlocks];

  // The rest is one tile's.
  int first_page_ = 0;  // among the cut's
  int pages_ = 0;
  alignas(kCacheLine) float weights_[kTileTokens][kCutTokens];
  int32_t pairs_[kTileTokens][kCutTokens / 2];  // weights_ for one block of coded values
  float units_[kTileTokens];                    // of pairs_
  Summary seen_[kTileTokens];

 public:
  static constexpr AttentionKernels kTable{KvHead<V>::cache, prepare, attend, merge, finish};
};

}  // namespace sluice::kernels
