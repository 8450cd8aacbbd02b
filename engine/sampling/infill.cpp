#include "engine/sampling/infill.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "engine/tokenizer/tokenizer.h"

namespace sluice {
namespace {

constexpr double kEndWeight = 3;  // for each candidate
constexpr double kLeastPool = 0.2;

struct Pool {
  Token token = 0;
  std::string_view text;  // empty for a control token
  bool ends = false;
  double mass = 0;  // 0 once it has joined another
};

std::vector<Pool> pools_of(const Candidates& candidates, const Tokenizer& tokenizer) {
  std::vector<Pool> pools;
  for (const double probability : softmax(candidates)) {
    const Token token = candidates[pools.size()].token;
    const bool ends = tokenizer.ends_generation(token);
    pools.push_back(
        {token, ends || tokenizer.is_control(token) ? "" : tokenizer.piece(token), ends, probability});
  }
  return pools;
}

// Each pool in turn meets those that its text starts, best first, and the likelier takes the other's mass.
void merge_prefixes(std::vector<Pool>& pools) {
  std::vector<Pool*> by_text;
  by_text.reserve(pools.size());
  for (Pool& pool : pools) by_text.push_back(&pool);
  std::ranges::sort(by_text, {}, &Pool::text);
  for (Pool& pool : pools) {
    if (pool.text.empty()) continue;
    const auto start = [&](const Pool* other) { return other->text.substr(0, pool.text.size()); };
    const auto found = std::ranges::equal_range(by_text, pool.text, {}, start);
    std::vector<Pool*> longer(found.begin(), found.end());
    std::ranges::sort(longer);
    for (Pool* other : longer) {
      if (other == &pool || pool.mass == 0) continue;
      const bool loses = other->mass > pool.mass;
      (loses ? *other : pool).mass += std::exchange((loses ? pool : *other).mass, 0);
    }
  }
}

double mass_of(const std::vector<Pool>& pools, bool ends) {
  return std::accumulate(pools.begin(), pools.end(), 0.0, [&](double sum, const Pool& pool) {
    return sum + (pool.ends == ends ? pool.mass : 0);
  });
}

void drop_text_below(std::vector<Pool>& pools, double mass) {
  std::erase_if(pools, [&](const Pool& pool) { return pool.mass == 0 || (!pool.ends && pool.mass < mass); });
}

}  // namespace

void keep_infill(Candidates& candidates, const Tokenizer& tokenizer, std::optional<Token> fallback) {
  std::ranges::sort(candidates, kLikelier);
  std::vector<Pool> pools = pools_of(candidates, tokenizer);
  if (kEndWeight * mass_of(pools, true) * static_cast<double>(pools.size()) > mass_of(pools, false)) {
    std::erase_if(candidates,
                  [&](const Candidate& candidate) { return !tokenizer.ends_generation(candidate.token); });
    return;
  }
  merge_prefixes(pools);
  drop_text_below(pools, kLeastPool);
  const auto texts = static_cast<double>(std::ranges::count(pools, false, &Pool::ends));
  drop_text_below(pools, (mass_of(pools, true) + mass_of(pools, false)) / (texts + 1));

  if (pools.empty()) pools.push_back({fallback.value_or(candidates.front().token), "", false, 1});
  candidates.clear();
  for (const Pool& pool : pools) candidates.push_back({pool.token, static_cast<float>(std::log(pool.mass))});
}

}  // namespace sluice
