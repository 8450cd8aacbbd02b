#include "server/api/chat_reply.h"

#include <algorithm>
#include <map>
#include <utility>

#include "engine/generation/text_stream.h"
#include "server/api/reply_fields.h"

namespace sluice {
namespace {

using Kind = ReplyEvent::Kind;

// It ends with the id that the model wrote, if any, so that the model can be shown that one again.
std::string new_call_id(std::string_view written) {
  const std::string id = random_id("call_");
  return written.size() == kCallIdSize ? id.substr(0, id.size() - kCallIdSize) + std::string(written) : id;
}

ChatFinish finish_of(FinishReason reason, const ChatReply& reply) {
  if (reason == FinishReason::stop_string) return ChatFinish::stop_string;
  if (reason != FinishReason::end_of_generation) return ChatFinish::length;
  return reply.tool_calls.empty() ? ChatFinish::end_of_turn : ChatFinish::tool_calls;
}

// One choice, as its text arrives.
class ChoiceReader {
 public:
  ChoiceReader(const ChatReading& reading, int index)
      : reading_(reading), parser_(reading.syntax, reading.lead), unsent_{.choice = index} {}

  void read(const Delta& delta) {
    unsent_.usage = delta.usage;
    unsent_.logprobs.insert(unsent_.logprobs.end(), delta.logprobs.begin(), delta.logprobs.end());
    add_parsed(parser_.push(delta.text));
  }

  void finish(const Finished& finished) {
    if (std::exchange(is_finished_, true)) return;
    add_parsed(parser_.finish(finished.reason == FinishReason::end_of_generation));
    add_content("", true);
    if (!stop()) keep_logprobs();
    reply_.finish = finish_of(stop() ? FinishReason::stop_string : finished.reason, reply_);
    reply_.usage = unsent_.usage = finished.usage;
  }

  // What has come since this was last called. Logprobs wait with the text that is held back.
  ChatDelta take_delta() {
    ChatDelta delta{unsent_.choice, std::exchange(unsent_.events, {}), {}, unsent_.usage};
    delta.logprobs.assign(reply_.logprobs.begin() + sent_logprobs_, reply_.logprobs.end());
    sent_logprobs_ = std::ssize(reply_.logprobs);
    return delta;
  }

  [[nodiscard]] std::optional<std::string> stop() const {
    return reply_.stop_string.empty() ? std::nullopt : std::optional(reply_.stop_string);
  }
  [[nodiscard]] const ChatReply& reply() const { return reply_; }

 private:
  void add_parsed(std::vector<ReplyEvent> events) {
    for (ReplyEvent& event : events) {
      const bool is_content = event.kind == Kind::content;
      add_content(is_content ? event.text : "", !is_content);
      if (stop()) return;
      if (event.kind == Kind::reasoning && reading_.syntax.keeps_thinking_markers) event.kind = Kind::content;
      if (event.kind == Kind::call) event.id = new_call_id(event.id);
      if (!is_content) add(std::move(event));
    }
  }

  // A stop string counts within one stretch of content.
  void add_content(const std::string& text, bool ends_stretch) {
    if (stop() || (!content_ && text.empty())) return;
    if (!content_) content_.emplace(reading_.stop);
    std::string safe = content_->push(text, ends_stretch).text;
    if (!safe.empty()) add({.kind = Kind::content, .text = std::move(safe)});
    reply_.stop_string = content_->stop().value_or("");
    if (ends_stretch) content_.reset();
  }

  void add(ReplyEvent event) {
    switch (event.kind) {
      case Kind::reasoning: reply_.reasoning += event.text; break;
      case Kind::content: reply_.content += event.text; break;
      case Kind::call: reply_.tool_calls.push_back({.id = event.id, .name = event.text}); break;
      case Kind::arguments: reply_.tool_calls.back().arguments += event.text; break;
    }
    unsent_.events.push_back(std::move(event));
    keep_logprobs();
  }

  void keep_logprobs() {
    std::ranges::move(std::exchange(unsent_.logprobs, {}), std::back_inserter(reply_.logprobs));
  }

  const ChatReading& reading_;
  ReplyParser parser_;
  std::optional<TextStream> content_;
  ChatReply reply_;
  ChatDelta unsent_;
  std::ptrdiff_t sent_logprobs_ = 0;
  bool is_finished_ = false;
};

class ChatReader : public ReplyWriter {
 public:
  ChatReader(ChatReading reading, std::unique_ptr<ChatWriter> writer)
      : reading_(std::move(reading)), writer_(std::move(writer)) {}

  std::optional<std::string> inspect(int index, const Delta& delta) override {
    choice(index).read(delta);
    return choice(index).stop();
  }

  std::string whole(const Replies& replies) override { return writer_->whole(finished(replies)); }

  std::string opening() override { return writer_->opening(reading_.prompt_tokens); }
  std::string progress(int index, const Delta& delta) override { return writer_->progress(index, delta); }
  std::string delta(int index, const Delta& /*delta*/) override {
    return writer_->delta(choice(index).take_delta());
  }

  std::string finish(int index, const Reply& reply) override {
    choice(index).finish(reply.finished);
    return writer_->delta(choice(index).take_delta());
  }

  std::string heartbeat() override { return writer_->heartbeat(); }
  std::string closing(const Replies& replies) override { return writer_->closing(finished(replies)); }
  std::string failure(const HttpError& error) override { return writer_->failure(error); }

 private:
  ChoiceReader& choice(int index) { return choices_.try_emplace(index, reading_, index).first->second; }

  std::vector<ChatReply> finished(const Replies& replies) {
    std::vector<ChatReply> messages;
    for (int index = 0; index < std::ssize(replies.choices); ++index) {
      choice(index).finish(replies.choices[index].finished);
      messages.push_back(choice(index).reply());
      messages.back().total_usage = replies.usage;
    }
    return messages;
  }

  ChatReading reading_;
  std::unique_ptr<ChatWriter> writer_;
  std::map<int, ChoiceReader> choices_;
};

}  // namespace

std::unique_ptr<ReplyWriter> make_chat_reader(ChatReading reading, std::unique_ptr<ChatWriter> writer) {
  return std::make_unique<ChatReader>(std::move(reading), std::move(writer));
}

}  // namespace sluice
