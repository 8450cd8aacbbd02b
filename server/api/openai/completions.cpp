// POST /v1/completions
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "server/api/openai/choice_writer.h"
#include "server/api/openai/routes.h"
#include "server/api/reply_fields.h"
#include "server/api/request_fields.h"

namespace sluice::openai {
namespace {

constexpr int kDefaultMaxTokens = 16;

size_t count_characters(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](unsigned char byte) { return (byte & 0xC0) != 0x80; });
}

// OpenAI spells part of a character as "bytes:\xe8\xaa".
std::string spelling(const TokenLogprob& token) {
  if (is_whole_text(token.bytes)) return token.bytes;
  const std::vector<uint8_t> bytes(token.bytes.begin(), token.bytes.end());
  return fmt::format("bytes:\\x{:02x}", fmt::join(bytes, "\\x"));
}

// By spelling, and with the chosen token even if it is not among the likeliest.
Json alternatives_json(const Logprobs& position) {
  Json alternatives = Json::object();
  for (const TokenLogprob& token : position.top) alternatives.emplace(spelling(token), token.logprob);
  alternatives.emplace(spelling(position.chosen), position.chosen.logprob);
  return alternatives;
}

class CompletionWriter : public ChoiceWriter {
 public:
  CompletionWriter(const Field& body, const ServedModel& model, const Request& request)
      : ChoiceWriter({"cmpl-", "text_completion", "text_completion"}, body, model, request) {
    if (!request.logprobs) return;
    const Field prompt = body["prompt"];
    offset_ =
        count_characters(prompt.is_string() ? prompt.string() : model.tokenizer().decode(request.prompt));
  }

 private:
  Json whole_text(const std::string& text) const override { return {{"text", text}}; }
  Json chunk_text(const std::string& text) const override { return whole_text(text); }

  Json logprobs(const std::vector<Logprobs>& tokens) override {
    const Json none = Json::array();
    Json lists = {{"tokens", none}, {"token_logprobs", none}, {"top_logprobs", none}, {"text_offset", none}};
    for (const Logprobs& position : tokens) {
      lists["tokens"].push_back(spelling(position.chosen));
      lists["token_logprobs"].push_back(position.chosen.logprob);
      lists["top_logprobs"].push_back(alternatives_json(position));
      lists["text_offset"].push_back(offset_);
      offset_ += count_characters(position.chosen.bytes);
    }
    return lists;
  }

  size_t offset_ = 0;  // of the next token, in characters from the start of the prompt
};

}  // namespace

HttpResponse completions(const Call& call) {
  const Field body = call.body();
  Order order = read_openai_order(body, call.model);
  Request& request = order.request;
  const bool names_length = body["max_tokens"] || body["max_completion_tokens"] || body["n_predict"];
  if (!request.max_tokens && !names_length) request.max_tokens = kDefaultMaxTokens;
  if (const std::optional<int> count = read_logprob_count(body["logprobs"])) request.logprobs = count;
  request.prompt = read_prompt(body["prompt"], call.model.tokenizer());
  order.prompt_field = "prompt";
  order.writer = std::make_unique<CompletionWriter>(body, call.model, request);
  return generate(call, std::move(order));
}

}  // namespace sluice::openai
