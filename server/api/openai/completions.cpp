// POST /v1/completions
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "server/api/infill.h"
#include "server/api/openai/envelope.h"
#include "server/api/openai/routes.h"
#include "server/api/reply_fields.h"
#include "server/api/request_fields.h"
#include "server/api/schema_fields.h"

namespace sluice::openai {
namespace {

constexpr int kDefaultMaxTokens = 16;
constexpr size_t kMostScores = 2'000'000;  // logprobs of prompts in one reply, which is held in memory

int64_t count_characters(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](unsigned char byte) { return (byte & 0xC0) != 0x80; });
}

// OpenAI spells part of a character as "bytes:\xe8\xaa".
std::string spelling(std::string_view bytes) {
  if (is_whole_text(bytes)) return std::string(bytes);
  return fmt::format("bytes:\\x{:02x}", fmt::join(std::vector<uint8_t>(bytes.begin(), bytes.end()), "\\x"));
}

// By spelling, and with the chosen token even if it is not among the likeliest.
Json alternatives_json(const Logprobs& position) {
  Json alternatives = Json::object();
  for (const TokenLogprob& token : position.top) alternatives.emplace(spelling(token.bytes), token.logprob);
  alternatives.emplace(spelling(position.chosen.bytes), position.chosen.logprob);
  return alternatives;
}

// A choice's `logprobs`: four lists, with an entry for each token.
class LogprobLists {
 public:
  // `offset` is where the next token starts, in characters from the start of the prompt. It is moved on.
  void add(std::string_view bytes, Json logprob, Json alternatives, int64_t& offset) {
    json["tokens"].push_back(spelling(bytes));
    json["token_logprobs"].push_back(std::move(logprob));
    json["top_logprobs"].push_back(std::move(alternatives));
    json["text_offset"].push_back(std::max<int64_t>(0, offset));
    offset += count_characters(bytes);
  }

  void add(std::span<const Logprobs> tokens, int64_t& offset) {
    for (const Logprobs& token : tokens)
      add(token.chosen.bytes, token.chosen.logprob, alternatives_json(token), offset);
  }

  Json json = {{"tokens", Json::array()},
               {"token_logprobs", Json::array()},
               {"top_logprobs", Json::array()},
               {"text_offset", Json::array()}};
};

class CompletionWriter : public ReplyWriter {
 public:
  CompletionWriter(const Field& body, const ServedModel& model, const Order& order, bool echo)
      : envelope_({"cmpl-", "text_completion", "text_completion"}, body, model),
        per_prompt_(order.choices),
        echo_(echo),
        wants_logprobs_(order.request.logprobs.has_value()) {
    for (const Field& prompt : split_batch(body["prompt"], order.choices)) {
      const std::vector<Token>& tokens = order.batch[prompts_.size()];
      prompts_.push_back({.text = prompt.is_string() ? prompt.string() : model.tokenizer().decode(tokens),
                          .first_token = model.tokenizer().piece(tokens.front())});
      offsets_.insert(offsets_.end(), per_prompt_, count_characters(prompts_.back().text));
    }
  }

  std::string whole(const Replies& replies) override {
    Json choices = Json::array();
    for (int index = 0; const Reply& reply : replies.choices) {
      Json choice = output_json(index, reply.output,
                                echo_ ? score_lists(index, reply.output.prompt_logprobs) : LogprobLists());
      if (echo_) choice["text"] = prompt_of(index).text + reply.output.text;
      choice["finish_reason"] = finish_reason(reply.finished.reason);
      choices.push_back(std::move(choice));
      ++index;
    }
    return envelope_.whole(std::move(choices), replies.usage);
  }

  std::string opening() override {
    std::string frames;
    if (!echo_ || wants_logprobs_) return frames;  // a scored prompt goes out with its scores
    for (int index = 0; index < std::ssize(offsets_); ++index) {
      frames += envelope_.chunk(index, {{"text", prompt_of(index).text}});
    }
    return frames;
  }

  std::string progress(int index, const Delta& delta) override {
    return envelope_.progress(index, {{"text", ""}}, delta);
  }

  std::string scores(int index, const std::vector<Logprobs>& prompt) override {
    return envelope_.chunk(index,
                           {{"text", prompt_of(index).text}, {"logprobs", score_lists(index, prompt).json}});
  }

  std::string delta(int index, const Delta& delta) override {
    if (delta.text.empty() && delta.logprobs.empty()) return "";
    return envelope_.chunk(index, output_json(index, delta, {}), &delta.usage);
  }

  std::string finish(int index, const Reply& reply) override {
    return envelope_.last_chunk(
        index, {{"text", ""}, {"finish_reason", finish_reason(reply.finished.reason)}}, reply.finished.usage);
  }

  // An empty chunk, since some SDKs fail on a frame that is only a comment.
  std::string heartbeat() override { return envelope_.chunk(0, {{"text", ""}}); }
  std::string closing(const Replies& replies) override { return envelope_.closing(replies.usage); }
  std::string failure(const HttpError& error) override { return server_event(error_body(error)); }

 private:
  struct Prompt {
    std::string text;
    std::string_view first_token;
  };

  const Prompt& prompt_of(int index) const { return prompts_[index / per_prompt_]; }

  // Offsets are counted back from the prompt's end, since its tokens may start with a BOS that its text
  // lacks.
  LogprobLists score_lists(int index, std::span<const Logprobs> scores) const {
    const Prompt& prompt = prompt_of(index);
    int64_t offset = count_characters(prompt.text) - count_characters(prompt.first_token);
    for (const Logprobs& token : scores) offset -= count_characters(token.chosen.bytes);
    LogprobLists lists;
    lists.add(prompt.first_token, nullptr, nullptr, offset);
    lists.add(scores, offset);
    return lists;
  }

  Json output_json(int index, const Delta& output, LogprobLists earlier) {
    Json choice = {{"text", output.text}};
    if (!wants_logprobs_) return choice;
    // Those who score a prompt drop one last entry, so after a prompt even an end token is listed.
    earlier.add(echo_ ? output.logprobs : envelope_.without_end_token(output.logprobs), offsets_[index]);
    choice["logprobs"] = std::move(earlier.json);
    return choice;
  }

  Envelope envelope_;
  int per_prompt_;
  bool echo_;
  bool wants_logprobs_;
  std::vector<Prompt> prompts_;
  std::vector<int64_t> offsets_;  // by choice: where its next token starts
};

void read_prompts(const Field& body, const ServedModel& model, Order& order) {
  std::string suffix;
  body["suffix"].read(suffix);
  if (!suffix.empty() && !can_infill(model))
    body["suffix"].reject("needs a model with tokens for infill, and this one has none");
  const std::vector<Field> prompts = split_batch(body["prompt"], order.choices);
  if (!suffix.empty() && prompts.size() > 1) body["suffix"].reject("goes with one prompt, and not a batch");
  for (const Field& prompt : prompts) {
    order.batch.push_back(suffix.empty()
                              ? read_prompt(prompt, model.tokenizer())
                              : infill_prompt(model, {.prefix = prompt.string(), .suffix = suffix}));
  }
  read_overlap_trimming(body, suffix, order.request);
  order.prompt_field = "prompt";
}

bool read_echo(const Field& body, Order& order) {
  const Field echo = body["echo"];
  if (!echo || !echo.boolean()) return false;
  if (body["suffix"] && !body["suffix"].string().empty()) echo.reject("cannot go with 'suffix'");
  size_t scores = 0;
  for (const auto& prompt : order.batch)
    scores += prompt.size() * order.choices * (1 + order.request.logprobs.value_or(0));
  if (scores > kMostScores) {
    echo.reject(
        fmt::format("would repeat {} tokens and alternatives, and the limit is {}", scores, kMostScores));
  }
  order.request.score_prompt = order.request.logprobs.has_value();
  return true;
}

}  // namespace

HttpResponse completions(const Call& call) {
  const Field body = call.body();
  Order order = read_openai_order(body, call.model);
  Request& request = order.request;
  const bool names_length = body["max_tokens"] || body["max_completion_tokens"] || body["n_predict"];
  if (!request.max_tokens && !names_length) request.max_tokens = kDefaultMaxTokens;
  if (const std::optional<int> count = read_logprob_count(body["logprobs"])) request.logprobs = count;
  hold_to_schema(read_output_schema(body), call.model, request);
  read_prompts(body, call.model, order);
  const bool echo = read_echo(body, order);
  order.writer = std::make_unique<CompletionWriter>(body, call.model, order, echo);
  return generate(call, std::move(order));
}

}  // namespace sluice::openai
