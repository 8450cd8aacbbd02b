#include "server/tools/perplexity.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <span>
#include <vector>

#include "engine/error.h"
#include "engine/files/checkpoint.h"
#include "engine/files/text_file.h"
#include "engine/model/load.h"
#include "engine/model/model.h"
#include "engine/tokenizer/tokenizer.h"

namespace sluice {
namespace {

// Tokens in one pass. It bounds the memory that logits take, and changes no figure.
constexpr int kPassTokens = 128;

class Mean {
 public:
  void add(double sample) {
    ++count_;
    sum_ += sample;
    sum_of_squares_ += sample * sample;
  }

  double count() const { return count_; }
  double value() const { return sum_ / count_; }
  double standard_error() const {
    return std::sqrt(std::max(0.0, sum_of_squares_ / count_ - value() * value()) / (count_ - 1));
  }

 private:
  double count_ = 0;
  double sum_ = 0;
  double sum_of_squares_ = 0;
};

// Means over the scored tokens, in nats.
struct Scores {
  Mean surprise;
  Mean base_surprise;
  Mean divergence;
  Mean same_top;  // 1 where both models' likeliest token is the same
};

// The probabilities that a row of logits stands for.
class Prediction {
 public:
  explicit Prediction(std::span<const float> logits)
      : logits_(logits), top_(static_cast<Token>(std::ranges::max_element(logits) - logits.begin())) {
    double sum = 0;
    for (const float logit : logits) sum += std::exp(logit - logits[top_]);
    log_sum_ = logits[top_] + std::log(sum);
  }

  Token top() const { return top_; }
  double log_probability(size_t token) const { return logits_[token] - log_sum_; }

  // KL(base || this)
  double divergence_from(const Prediction& base) const {
    double sum = 0;
    for (size_t token = 0; token < logits_.size(); ++token) {
      const double expected = base.log_probability(token);
      sum += std::exp(expected) * (expected - log_probability(token));
    }
    return sum;
  }

 private:
  std::span<const float> logits_;
  Token top_;
  double log_sum_;
};

// The logits at each position from the middle of the chunk on predict the next token.
void score_chunk(std::span<const Token> chunk, Model& model, Model* base, Scores& scores) {
  const int length = static_cast<int>(chunk.size());
  const size_t vocabulary = model.vocabulary_size();
  std::vector<PageId> pages(pages_for(length));
  std::iota(pages.begin(), pages.end(), 0);

  for (int start = 0; start < length - 1; start += kPassTokens) {
    const int end = std::min(start + kPassTokens, length - 1);
    const TokenRun run{.tokens = chunk.subspan(start, end - start),
                       .position = start,
                       .pages = pages,
                       .outputs = std::clamp(end - length / 2, 0, end - start)};
    const auto logits_of = [&](Model& which) {
      return which.forward({&run, 1}, {}).value_or(std::span<float>());
    };
    const std::span<float> logits = logits_of(model);
    const std::span<float> base_logits = base != nullptr ? logits_of(*base) : std::span<float>();

    for (int row = 0; row < run.outputs; ++row) {
      const Token next = chunk[end - run.outputs + row + 1];
      const Prediction prediction(logits.subspan(row * vocabulary, vocabulary));
      scores.surprise.add(-prediction.log_probability(next));
      if (base == nullptr) continue;
      const Prediction expected(base_logits.subspan(row * vocabulary, vocabulary));
      scores.base_surprise.add(-expected.log_probability(next));
      scores.divergence.add(prediction.divergence_from(expected));
      scores.same_top.add(prediction.top() == expected.top() ? 1 : 0);
    }
  }
}

// With LF line ends, and without the last one.
std::string read_sample(const std::filesystem::path& path) {
  std::string text;
  for (const char letter : read_text_file(path)) {
    if (letter == '\n' && text.ends_with('\r')) text.pop_back();
    text += letter;
  }
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

// Whole chunks, end to end. If the model wants BOS, it replaces the first token of each.
std::vector<Token> cut_chunks(const Checkpoint& checkpoint, std::string_view text,
                              const PerplexityOptions& options) {
  constexpr int kShortest = 5;  // scores two tokens, the fewest that give an error estimate
  const int longest = checkpoint.config().trained_context;
  if (options.context < kShortest || options.context > longest) {
    throw InputError("-c must be from {} to the model's context of {}, not {}", kShortest, longest,
                     options.context);
  }
  if (options.chunks < 1 && options.chunks != -1) {
    throw InputError("--chunks must be positive, or -1 for all, not {}", options.chunks);
  }

  const Tokenizer tokenizer = checkpoint.load_tokenizer();
  std::vector<Token> tokens =
      tokenizer.encode(text, {.add_special = true, .parse_special = false, .to_continue = true});
  size_t chunks = tokens.size() / options.context;
  if (chunks == 0) {
    throw InputError("{} has {} tokens, fewer than one chunk of {}", options.text_file.string(),
                     tokens.size(), options.context);
  }
  if (options.chunks > 0) chunks = std::min<size_t>(chunks, options.chunks);
  tokens.resize(chunks * options.context);
  if (tokens.front() == tokenizer.bos()) {
    for (size_t chunk = 1; chunk < chunks; ++chunk) tokens[chunk * options.context] = tokens.front();
  }
  return tokens;
}

void print_perplexity(std::string_view label, const Mean& surprise) {
  const double perplexity = std::exp(surprise.value());
  fmt::print("{}: {:.4f} +/- {:.4f}\n", label, perplexity, perplexity * surprise.standard_error());
}

void print_scores(const Scores& scores) {
  fmt::print("tokens scored: {:.0f}\n", scores.surprise.count());
  print_perplexity("perplexity", scores.surprise);
  if (scores.divergence.count() == 0) return;
  print_perplexity("base perplexity", scores.base_surprise);
  fmt::print("KL divergence: {:.6f} +/- {:.6f}\n", scores.divergence.value(),
             scores.divergence.standard_error());
  fmt::print("same top token: {:.2f} +/- {:.2f} %\n", 100 * scores.same_top.value(),
             100 * scores.same_top.standard_error());
}

}  // namespace

void run_perplexity(const Checkpoint& checkpoint, Model& model, Backend& backend,
                    const PerplexityOptions& options) {
  const std::string text = read_sample(options.text_file);
  const std::vector<Token> tokens = cut_chunks(checkpoint, text, options);
  model.reserve_pages(pages_for(options.context));

  std::unique_ptr<Checkpoint> base_checkpoint;
  std::unique_ptr<Model> base;
  if (!options.kl_base.empty()) {
    base_checkpoint = open_checkpoint(options.kl_base);
    if (base_checkpoint->config().vocabulary_size != model.vocabulary_size() ||
        cut_chunks(*base_checkpoint, text, options) != tokens) {
      throw InputError("{} has another vocabulary, so the two cannot be compared", options.kl_base.string());
    }
    base = load_model(*base_checkpoint, backend, {});
    base->reserve_pages(pages_for(options.context));
  }

  Scores scores;
  const size_t chunks = tokens.size() / options.context;
  for (size_t chunk = 0; chunk < chunks; ++chunk) {
    score_chunk(std::span(tokens).subspan(chunk * options.context, options.context), model, base.get(),
                scores);
    fmt::print(stderr, "chunk {} of {}: perplexity {:.4f}\n", chunk + 1, chunks,
               std::exp(scores.surprise.value()));
  }
  print_scores(scores);
}

}  // namespace sluice
