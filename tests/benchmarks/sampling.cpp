// Prints the CPU time that each sampler takes for one token of a vocabulary of 150,000.
#include <fmt/format.h>

#include <ctime>
#include <random>
#include <vector>

#include "engine/sampling/sampler.h"
#include "engine/tokenizer/tokenizer.h"

namespace sluice {
namespace {

constexpr int kVocabulary = 150'000;
constexpr int kRounds = 200;

Tokenizer numbered_tokens() {
  Vocabulary vocabulary{.eos = 256};
  for (int id = 0; id < kVocabulary; ++id) {
    vocabulary.tokens.push_back(
        {.spelling = id < 256 ? std::string(1, static_cast<char>(id)) : fmt::format("t{}", id)});
  }
  return Tokenizer(std::move(vocabulary));
}

void report(std::string_view name, SamplingParameters parameters, int history_tokens = 4096) {
  static const Tokenizer tokenizer = numbered_tokens();
  std::mt19937 random(1);
  std::normal_distribution<float> normal(0, 3);
  std::vector<float> logits(kVocabulary);
  for (float& logit : logits) logit = normal(random);
  const std::vector<Token> history(history_tokens, 'a');  // the worst case for a search for repeats

  Sampler sampler(std::move(parameters), tokenizer);
  std::clock_t ticks = 0;
  for (int round = 0; round < kRounds; ++round) {
    std::ranges::rotate(logits, logits.begin() + 997);
    std::vector<float> row = logits;
    const std::clock_t start = std::clock();
    sampler.accept(sampler.sample(row, history).value());
    ticks += std::clock() - start;
  }
  fmt::print("{:<28} {:7.3f} ms\n", name, 1000.0 * static_cast<double>(ticks) / CLOCKS_PER_SEC / kRounds);
}

}  // namespace
}  // namespace sluice

int main() {
  using namespace sluice;
  report("defaults", {});
  report("greedy", {.temperature = 0});
  report("DRY over 4,096", {.dry = {.multiplier = 1, .last_n = 4096}});
  report("DRY over 40,960", {.dry = {.multiplier = 1, .last_n = 40'960}}, 40'960);
  report("typical, XTC and infill",
         {.order = samplers_lettered("kypxi"), .typical_p = 0.9F, .xtc = {.probability = 1}});
  report("top_k 0", {.top_k = 0});
  report("top_n_sigma", {.top_n_sigma = 1});
  report("Mirostat 2", {.mirostat = {.version = 2}});
}
