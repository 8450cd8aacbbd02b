// The envelope that chat completions and text completions share: a reply or a chunk that holds one
// choice, then usage and timings. Each route says only what is in its choice.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "server/api/generation.h"

namespace sluice::openai {

class ChoiceWriter : public ReplyWriter {
 public:
  struct Names {
    std::string_view id_prefix;
    std::string_view object;
    std::string_view chunk_object;
  };

  ChoiceWriter(Names names, const Field& body, const ServedModel& model, const Request& request);

  std::string whole(const Reply& reply) override;
  std::string delta(const Delta& delta) override;
  std::string heartbeat() override;
  std::string closing(const Reply& reply) override;
  std::string failure(const HttpError& error) override;

 protected:
  // The members of a choice that hold its text.
  virtual Json whole_text(const std::string& text) const = 0;
  virtual Json chunk_text(const std::string& text) const = 0;
  // Called in the order of the output, once for each token.
  virtual Json logprobs(const std::vector<Logprobs>& tokens) = 0;

  // A chunk whose choice is `text`, with no logprobs and no finish reason.
  Json chunk(Json text) const;

 private:
  Json envelope(std::string_view object, Json choice) const;
  Json logprobs_of(const Delta& output);

  Names names_;
  std::string id_;
  int64_t created_;
  std::string model_name_;
  Tokenizer tokenizer_;
  bool wants_logprobs_;
  bool include_usage_ = false;
  bool timings_per_token_ = false;
};

// Reads what both routes add to read_order.
Order read_openai_order(const Field& body, const ServedModel& model);

}  // namespace sluice::openai
