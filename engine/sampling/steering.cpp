#include "engine/sampling/steering.h"

#include <algorithm>
#include <cmath>

namespace sluice {

void keep_mirostat_1(Candidates& candidates, double mu, int vocabulary_size) {
  constexpr size_t kFitted = 100;
  Candidates best(std::min(kFitted, candidates.size()));
  std::ranges::partial_sort_copy(candidates, best, kLikelier);
  double products = 0;
  double squares = 0;
  for (size_t rank = 1; rank < best.size(); ++rank) {
    const double step = std::log1p(1.0 / static_cast<double>(rank));
    products += step * (double{best[rank - 1].logit} - best[rank].logit);
    squares += step * step;
  }
  const double exponent = products / squares;
  const double count =
      std::pow((exponent - 1) * std::exp2(mu) / (1 - std::pow(vocabulary_size, 1 - exponent)), 1 / exponent);
  keep_top_k(candidates, count >= 1 ? static_cast<int>(std::min<double>(count, vocabulary_size)) : 1);
}

void keep_mirostat_2(Candidates& candidates, double mu) {
  const auto within = [least = std::exp2(-mu)](double probability) { return probability >= least; };
  keep_top_k(candidates, std::max(1, static_cast<int>(std::ranges::count_if(softmax(candidates), within))));
}

double next_mu(double mu, double drawn, const MirostatParameters& mirostat) {
  return mu - mirostat.eta * (-std::log2(drawn) - mirostat.tau);
}

void apply_adaptive_p(Candidates& candidates, double mean, const AdaptiveParameters& adaptive) {
  constexpr double kWidth = 0.3;
  constexpr double kPeak = 5;
  constexpr double kSharpness = 10;
  const double aim = std::clamp(2 * std::min(1.0, double{adaptive.target}) - mean, 0.0, 1.0);
  const std::vector<double> probabilities = softmax(candidates);
  for (size_t i = 0; i < candidates.size(); ++i) {
    const double distance = std::abs(probabilities[i] - aim) / kWidth;
    candidates[i].logit = static_cast<float>(kPeak - kSharpness * distance * distance / (1 + distance));
  }
}

double next_mean(double mean, double drawn, const AdaptiveParameters& adaptive) {
  constexpr double kSlowestDecay = 0.99;
  const double decay = adaptive.decay > 0 ? std::min<double>(adaptive.decay, kSlowestDecay) : 0;
  return decay * mean + (1 - decay) * drawn;
}

}  // namespace sluice
