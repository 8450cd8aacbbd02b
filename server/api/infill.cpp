#include "server/api/infill.h"

#include <algorithm>
#include <cctype>
#include <span>

#include "server/http/error.h"

namespace sluice {
namespace {

constexpr int kMostReplyRoom = 512;  // tokens that other files leave free

// Text and marks, each tokenized apart from the others, as code models are trained.
class Prompt {
 public:
  explicit Prompt(const Tokenizer& tokenizer) : tokenizer_(tokenizer) {}

  Prompt& add(std::span<const Token> more) {
    tokens.insert(tokens.end(), more.begin(), more.end());
    return *this;
  }

  Prompt& mark(std::optional<Token> token) {
    if (token) tokens.push_back(*token);
    return *this;
  }

  Prompt& text(std::string_view text) { return add(tokenizer_.encode(text, {.parse_special = false})); }

  // Drops whole eighths of the limit from the start, so that the start seldom moves as the end grows.
  Prompt& keep_last(size_t limit) {
    if (tokens.size() <= limit) return *this;
    const size_t stride = std::max<size_t>(1, limit / 8);
    const size_t dropped = (tokens.size() - limit + stride - 1) / stride * stride;
    tokens.erase(tokens.begin(), tokens.begin() + static_cast<ptrdiff_t>(dropped));
    return *this;
  }

  Prompt& keep_first(size_t limit) {
    tokens.resize(std::min(tokens.size(), limit));
    return *this;
  }

  std::vector<Token> tokens;

 private:
  const Tokenizer& tokenizer_;
};

// The names of the project and of the edited file are llama-server's stand-ins.
Prompt other_files(const Tokenizer& tokenizer, std::span<const Infill::File> files) {
  const InfillTokens& marks = tokenizer.infill_tokens();
  Prompt prompt(tokenizer);
  if (marks.repository) prompt.mark(marks.repository).text("myproject\n");
  for (const Infill::File& file : files) {
    prompt.mark(marks.file).text(marks.file ? file.name + "\n" : "\n\n--- snippet ---\n\n").text(file.text);
  }
  if (marks.file) prompt.mark(marks.file).text("filename\n");
  return prompt;
}

}  // namespace

bool can_infill(const ServedModel& model) { return model.tokenizer().infill_tokens().complete(); }

std::vector<Token> infill_prompt(const ServedModel& model, const Infill& infill) {
  if (!can_infill(model)) {
    throw HttpError(501, "this model cannot infill: it has no tokens for a prefix, a suffix and a middle",
                    "not_supported");
  }
  const Tokenizer& tokenizer = model.tokenizer();
  const InfillTokens& marks = tokenizer.infill_tokens();
  // No limit depends on the reply's length, so that a call which only warms the cache is cut like the next.
  const int context = model.context_tokens();
  const int window = std::min(model.options().step_tokens_cap, context / 2);
  const int suffix_limit = std::max(0, window / 4 - 2 - static_cast<int>(infill.middle.size()));
  const int extra_limit = context - window - std::min(context / 8, kMostReplyRoom);

  Prompt before(tokenizer);
  before.mark(marks.prefix)
      .add(Prompt(tokenizer).text(infill.prefix).keep_last(window / 4 * 3).tokens)
      .add(infill.middle);
  Prompt after(tokenizer);
  after.mark(marks.suffix).add(Prompt(tokenizer).text(infill.suffix).keep_first(suffix_limit).tokens);
  if (model.options().infill_suffix_first) std::swap(before.tokens, after.tokens);

  Prompt prompt = other_files(tokenizer, infill.extra);
  prompt.keep_last(extra_limit).mark(tokenizer.opening());
  return prompt.add(before.tokens).add(after.tokens).mark(marks.middle).tokens;
}

std::optional<std::string> overlap_stop(std::string_view suffix) {
  constexpr int kLeastVisible = 5;   // bytes other than white space
  constexpr size_t kLongest = 4096;  // a longer line is not one that a reply would repeat
  int visible = 0;
  size_t end = 0;
  for (; end < suffix.size(); ++end) {
    if (visible >= kLeastVisible && (suffix[end] == '\n' || suffix[end] == '\r')) break;
    if (std::isspace(static_cast<unsigned char>(suffix[end])) == 0) ++visible;
  }
  if (visible < kLeastVisible || end > kLongest) return std::nullopt;
  return std::string(suffix.substr(0, end));
}

}  // namespace sluice
