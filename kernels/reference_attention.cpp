// The scalar oracle of attention. Its queries and weights stay in floats, whatever the cache's type.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/reference.h"

namespace sluice::kernels {
namespace {

using Head = std::array<float, kMaxHeadSize>;

Head turned(const float* numbers, int size, int turn) {
  Head head{};
  for (int i = 0; i < size; ++i) head[i] = numbers[i] * (1 / std::sqrt(static_cast<float>(turn)));
  for (int distance = 1; distance < turn; distance *= 2) {
    const Head before = head;
    for (int i = 0; i < kMaxHeadSize; ++i)
      head[i] = before[i ^ distance] + ((i & distance) == 0 ? before[i] : -before[i]);
  }
  return head;
}

// One token's keys or values in a page.
struct Place {
  KvType type;
  bool is_key;
  int token;

  int depth(int element) const { return is_key ? element % kBlockSide : token; }
  int lane(int element) const { return is_key ? token : element % kBlockSide; }

  void write(const float* numbers, HalfBlock& block) const {
    for (int i = 0; i < kBlockSide; ++i) block.numbers[depth(i)][lane(i)] = Half::from(numbers[i]);
  }

  template <typename Block>
  void write(const float* numbers, Block& block) const {
    const auto [lowest, highest] = std::minmax_element(numbers, numbers + kBlockSide);
    block.scales[token] = Block::scale_for(*lowest, *highest);
    const float scale = block.scales[token];
    for (int i = 0; i < kBlockSide; ++i) {
      const float code = scale == 0 ? 0 : std::nearbyint(numbers[i] * (1 / scale));
      block.set_code(depth(i), lane(i), std::clamp<int>(code, Block::kLowestCode, Block::kHighestCode));
    }
  }

  void write(Head head, int size, std::byte* blocks) const {
    for (float& number : head) number = std::fmax(std::fmin(number, Half::kMax), -Half::kMax);
    with_block_of(type, [&]<typename Block>(std::type_identity<Block>) {
      for (int i = 0; i < size; i += kBlockSide)
        write(&head[i], reinterpret_cast<Block*>(blocks)[i / kBlockSide]);
    });
  }

  float read(const std::byte* blocks, int element) const {
    return with_block_of(type, [&]<typename Block>(std::type_identity<Block>) -> float {
      const Block& block = reinterpret_cast<const Block*>(blocks)[element / kBlockSide];
      if constexpr (std::same_as<Block, HalfBlock>) {
        return block.numbers[depth(element)][lane(element)];
      } else {
        return block.scales[token] * block.code(depth(element), lane(element));
      }
    });
  }
};

void cache(const HeadLayout& layout, const float* key, const float* value, int token, std::byte* head) {
  const int size = layout.head_size;
  Place{layout.types.keys, true, token}.write(turned(key, size, layout.key_turn()), size, head);
  Place{layout.types.values, false, token}.write(turned(value, size, layout.value_turn()), size,
                                                 head + layout.key_bytes());
}

void prepare(const HeadLayout& layout, const float* head, Query& query) {
  std::ranges::copy(turned(head, layout.head_size, layout.key_turn()), query.numbers);
  query.unit = std::numbers::log2e / std::sqrt(layout.head_size);
}

void merge(const HeadLayout& layout, const Summary& cut, Summary& summary) {
  const float best = std::max(summary.best, cut.best);
  const double decay = std::exp2(double{summary.best} - best);
  const double gain = std::exp2(double{cut.best} - best);
  for (int i = 0; i < layout.padded_size(); ++i)
    summary.sums[i] = summary.sums[i] * decay + cut.sums[i] * gain;
  summary.total = summary.total * decay + cut.total * gain;
  summary.best = best;
}

// A summary of one position is its score and its value.
Summary summarize(const HeadLayout& layout, const Query& query, const std::byte* head, int token) {
  Summary summary{.sums = {}, .total = 1, .best = 0};
  double product = 0;
  for (int i = 0; i < layout.padded_size(); ++i) {
    product += double{query.numbers[i]} * Place{layout.types.keys, true, token}.read(head, i);
    summary.sums[i] = Place{layout.types.values, false, token}.read(head + layout.key_bytes(), i);
  }
  summary.best = product * query.unit;
  return summary;
}

void attend(const HeadLayout& layout, std::span<const Query> queries, const Cut& cut, const Cut& /*next*/,
            Summary* summaries) {
  const int start = cut.first_page * kPageTokens;
  for (const Query& query : queries) {
    Summary seen;
    seen.clear(layout);
    for (int i = std::max(query.first - start, 0); i < cut.pages * kPageTokens && start + i <= query.last;
         ++i)
      merge(layout, summarize(layout, query, cut.heads[i / kPageTokens], i % kPageTokens), seen);
    merge(layout, seen, *summaries++);
  }
}

void finish(const HeadLayout& layout, const Summary& summary, float* output) {
  const Head sums = turned(summary.sums, layout.padded_size(), layout.value_turn());
  for (int i = 0; i < layout.head_size; ++i) output[i] = sums[i] / summary.total;
}

}  // namespace

constexpr AttentionKernels kReferenceAttention{cache, prepare, attend, merge, finish};

}  // namespace sluice::kernels
