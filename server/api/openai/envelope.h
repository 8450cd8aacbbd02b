// What chat completions and text completions have in common: a reply or a chunk that holds choices, then
// usage and timings. Each route says only what is in a choice.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "server/api/generation.h"

namespace sluice::openai {

// A choice gets a null `logprobs` and `finish_reason`, unless it has its own.
class Envelope {
 public:
  struct Names {
    std::string_view id_prefix;
    std::string_view object;
    std::string_view chunk_object;
  };

  Envelope(Names names, const Field& body, const ServedModel& model);

  // `choices` is an array, by index.
  std::string whole(Json choices, const Usage& usage) const;

  // These give whole frames. `usage` is the choice's own, and shows if `timings_per_token` asks.
  std::string chunk(int index, Json choice, const Usage* usage = nullptr) const;
  std::string progress(int index, Json choice, const Delta& delta) const;
  // The chunk that ends a choice, which has timings unless a chunk of usage is to follow.
  std::string last_chunk(int index, Json choice, const Usage& usage) const;
  // Usage, if it was asked for, and [DONE].
  std::string closing(const Usage& usage) const;

  // OpenAI lists the tokens of the text, and not the one that ends it.
  std::vector<Logprobs> without_end_token(std::vector<Logprobs> tokens) const;

 private:
  Json wrap(std::string_view object, Json choices) const;
  Json wrap_chunk(int index, Json choice) const;

  Names names_;
  std::string id_;
  int64_t created_;
  std::string model_name_;
  Tokenizer tokenizer_;
  bool include_usage_ = false;
  bool timings_per_token_ = false;
};

// "stop" or "length".
std::string_view finish_reason(FinishReason reason);

// Reads what both routes add to read_order: `n`, and a length of 0.
Order read_openai_order(const Field& body, const ServedModel& model);

}  // namespace sluice::openai
