// Spells a reply as one JSON object, or as one a line, of which the last has `done`. Calls come whole.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "server/api/chat.h"

namespace sluice::ollama {

// Where a line has its text: in `message`, as /api/chat does, or in `response`.
enum class Shape : uint8_t { message, response };

class LineWriter : public ChatWriter {
 public:
  LineWriter(Shape shape, std::string model_name);

  std::string whole(std::span<const ChatReply> replies) override;
  std::string opening(int /*prompt_tokens*/) override { return ""; }
  std::string delta(const ChatDelta& delta) override;
  std::string heartbeat() override;
  std::string closing(std::span<const ChatReply> replies) override;
  std::string failure(const HttpError& error) override;

  // The answer to a request with no prompt, which only asks for the model to be loaded.
  HttpResponse loaded() const;

 private:
  Json line(const ChatReply& news) const;
  Json last_line(const ChatReply& news, const ChatReply& reply) const;
  std::string finish_call();

  Shape shape_;
  std::string model_name_;
  double start_;                  // steady seconds
  std::optional<ToolCall> call_;  // being written
  int calls_sent_ = 0;
  std::vector<Logprobs> logprobs_;  // of tokens whose text has not come yet
};

// The same lines for a prompt that is not a chat, whose reply is not parsed.
std::unique_ptr<ReplyWriter> plain_text_writer(std::unique_ptr<LineWriter> lines);

}  // namespace sluice::ollama
