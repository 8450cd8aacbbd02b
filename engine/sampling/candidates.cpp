#include "engine/sampling/candidates.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>

namespace sluice {
namespace {

constexpr size_t kScanBlock = 32;

// The fixed length and the lack of a branch let the compiler vectorise this.
bool any_above(std::span<const float, kScanBlock> logits, float bar) {
  int count = 0;
  for (size_t i = 0; i < kScanBlock; ++i) count += logits[i] > bar ? 1 : 0;
  return count != 0;
}

// Moves the best `count` to the front, the worst of them last.
void move_best_first(std::span<Candidate> candidates, size_t count) {
  std::ranges::nth_element(candidates, candidates.begin() + static_cast<ptrdiff_t>(count) - 1, kLikelier);
}

// Moves those whose logits reach `bar` to the front, and counts them.
size_t move_first_from(Candidates& candidates, double bar) {
  const auto reaches = [&](const Candidate& candidate) { return candidate.logit >= bar; };
  return candidates.size() - std::ranges::partition(candidates, reaches).size();
}

void keep_best(Candidates& candidates, size_t count) {
  if (count >= candidates.size()) return;
  move_best_first(candidates, count);
  candidates.resize(count);
}

// Keeps the first `count`, which are the best, unless that is too few.
void keep_first(Candidates& candidates, size_t count, int min_keep) {
  const auto least = static_cast<size_t>(std::max(min_keep, 1));
  if (count >= least) {
    candidates.resize(count);
  } else {
    keep_best(candidates, least);
  }
}

float best_logit(const Candidates& candidates) { return std::ranges::min(candidates, kLikelier).logit; }

// In units of the best candidate's probability.
double mass_of(std::span<const Candidate> candidates, float best) {
  double mass = 0;
  for (const Candidate& candidate : candidates) mass += std::exp(candidate.logit - best);
  return mass;
}

}  // namespace

Candidates select_top_k(std::span<const float> logits, int k) {
  const size_t wanted = k > 0 ? static_cast<size_t>(k) : logits.size();
  Candidates candidates;
  candidates.reserve(std::min(2 * wanted + kScanBlock, logits.size()));
  // The bar is the k-th best so far. It soon rises to where nearly every block is passed over.
  float bar = -std::numeric_limits<float>::infinity();
  for (size_t start = 0; start < logits.size(); start += kScanBlock) {
    const size_t end = std::min(start + kScanBlock, logits.size());
    if (end - start == kScanBlock && !any_above(logits.subspan(start).first<kScanBlock>(), bar)) continue;
    for (size_t i = start; i < end; ++i) {
      const float logit = std::min(logits[i], std::numeric_limits<float>::max());
      if (logit > bar) candidates.push_back({.token = static_cast<Token>(i), .logit = logit});
    }
    if (candidates.size() >= 2 * wanted) {
      keep_best(candidates, wanted);
      bar = candidates.back().logit;
    }
  }
  keep_best(candidates, wanted);
  return candidates;
}

void keep_top_p(Candidates& candidates, float p, int min_keep) {
  if (!(p < 1)) return;
  const float best = best_logit(candidates);
  const double total = mass_of(candidates, best);
  // Those below this bar weigh less than 1 - p all together, so none of them can be needed.
  const double bar = best + std::log((1.0 - p) * total / static_cast<double>(candidates.size()));

  // Bisect: the best `too_few` fall short of p by `missing`, and the best `enough` reach it.
  size_t too_few = 0;
  size_t enough = move_first_from(candidates, bar);
  double missing = p * total;
  while (too_few + 1 < enough) {
    const auto undecided = std::span(candidates).subspan(too_few, enough - too_few);
    const size_t half = undecided.size() / 2;
    move_best_first(undecided, half);
    const double mass = mass_of(undecided.first(half), best);
    if (mass >= missing) {
      enough = too_few + half;
    } else {
      too_few += half;
      missing -= mass;
    }
  }
  keep_first(candidates, enough, min_keep);
}

void keep_min_p(Candidates& candidates, float p, int min_keep) {
  if (!(p > 0)) return;
  const double bar = best_logit(candidates) + std::log(double{p});
  keep_first(candidates, move_first_from(candidates, bar), min_keep);
}

void apply_temperature(Candidates& candidates, float temperature) {
  if (!(temperature > 0)) {
    keep_best(candidates, 1);
    return;
  }
  const float best = best_logit(candidates);
  for (Candidate& candidate : candidates) {
    candidate.logit = std::max(std::numeric_limits<float>::lowest(), (candidate.logit - best) / temperature);
  }
}

}  // namespace sluice
