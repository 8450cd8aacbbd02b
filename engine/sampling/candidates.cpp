#include "engine/sampling/candidates.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <numeric>
#include <utility>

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

// In nats.
double entropy_of(std::span<const double> probabilities) {
  double entropy = 0;
  for (const double p : probabilities) entropy -= p > 0 ? p * std::log(p) : 0;
  return entropy;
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

std::vector<double> softmax(const Candidates& candidates) {
  const float best = best_logit(candidates);
  std::vector<double> probabilities;
  probabilities.reserve(candidates.size());
  for (const Candidate& candidate : candidates) probabilities.push_back(std::exp(candidate.logit - best));
  const double total = std::accumulate(probabilities.begin(), probabilities.end(), 0.0);
  for (double& probability : probabilities) probability /= total;
  return probabilities;
}

void keep_top_k(Candidates& candidates, int k) { keep_best(candidates, k); }

void keep_top_n_sigma(Candidates& candidates, float n) {
  const auto count = static_cast<double>(candidates.size());
  double sum = 0;
  for (const Candidate& candidate : candidates) sum += candidate.logit;
  const double mean = sum / count;
  double squares = 0;
  for (const Candidate& candidate : candidates)
    squares += (candidate.logit - mean) * (candidate.logit - mean);
  const double bar = best_logit(candidates) - n * std::sqrt(squares / count);
  keep_first(candidates, move_first_from(candidates, bar), 1);
}

void keep_typical(Candidates& candidates, float p, int min_keep) {
  struct Ranked {
    std::pair<double, Token> rank;
    float logit;
    double probability;
  };
  const std::vector<double> probabilities = softmax(candidates);
  const double entropy = entropy_of(probabilities);
  std::vector<Ranked> ranking;
  ranking.reserve(candidates.size());
  for (size_t i = 0; i < candidates.size(); ++i) {
    const double distance = std::abs(-std::log(probabilities[i]) - entropy);
    ranking.push_back({{distance, candidates[i].token}, candidates[i].logit, probabilities[i]});
  }
  std::ranges::sort(ranking, {}, &Ranked::rank);

  candidates.clear();
  double mass = 0;
  for (const Ranked& next : ranking) {
    candidates.push_back({.token = next.rank.second, .logit = next.logit});
    mass += next.probability;
    if (mass > p && std::ssize(candidates) >= min_keep) return;
  }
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

void exclude_top_choices(Candidates& candidates, float threshold, int min_keep) {
  const auto is_top = [&](double probability) { return probability >= threshold; };
  const ptrdiff_t excluded = std::ranges::count_if(softmax(candidates), is_top) - 1;
  if (excluded < 1 || std::ssize(candidates) - excluded < min_keep) return;
  move_best_first(candidates, excluded);
  candidates.erase(candidates.begin(), candidates.begin() + excluded);
}

float dynamic_temperature(const Candidates& candidates, float middle, float range, float exponent) {
  if (candidates.size() == 1) return middle;
  const double lowest = std::max(0.0, double{middle} - range);
  const double doubt = entropy_of(softmax(candidates)) / std::log(candidates.size());
  return static_cast<float>(lowest + (double{middle} + range - lowest) * std::pow(doubt, exponent));
}

void apply_temperature(Candidates& candidates, float temperature) {
  if (!(temperature > 0)) {
    keep_best(candidates, 1);
    return;
  }
  // A later repeat penalty reads the logits' signs, so they are shifted only if they would grow too large.
  constexpr float kLargest = 1e4;
  const float best = best_logit(candidates);
  const float shift = std::abs(best) / temperature < kLargest ? 0 : best;
  for (Candidate& candidate : candidates) {
    candidate.logit = std::max(std::numeric_limits<float>::lowest(), (candidate.logit - shift) / temperature);
  }
}

}  // namespace sluice
