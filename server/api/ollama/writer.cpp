#include "server/api/ollama/writer.h"

#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "server/api/chat_parts.h"
#include "server/api/ollama/routes.h"
#include "server/api/reply_fields.h"

namespace sluice::ollama {
namespace {

std::string frame(const Json& line) { return to_text(line) + '\n'; }

// Arguments must be an object, so a call that was cut short is left out.
Json calls_json(const std::vector<ToolCall>& calls, int first_index) {
  Json list = Json::array();
  for (const ToolCall& call : calls) {
    const std::optional<Json> arguments = parsed_arguments(call.arguments);
    if (!arguments) continue;
    const Json function = {
        {"index", first_index + list.size()}, {"name", call.name}, {"arguments", *arguments}};
    list.push_back({{"id", call.id}, {"function", function}});
  }
  return list;
}

class PlainTextWriter : public ReplyWriter {
 public:
  explicit PlainTextWriter(std::unique_ptr<LineWriter> lines) : lines_(std::move(lines)) {}

  std::string whole(const Replies& replies) override { return lines_->whole(as_chat(replies)); }

  std::string delta(int /*index*/, const Delta& delta) override {
    ChatDelta news{.logprobs = delta.logprobs};
    if (!delta.text.empty()) news.events.push_back({ReplyEvent::Kind::content, delta.text});
    return lines_->delta(news);
  }

  std::string heartbeat() override { return lines_->heartbeat(); }
  std::string closing(const Replies& replies) override { return lines_->closing(as_chat(replies)); }
  std::string failure(const HttpError& error) override { return lines_->failure(error); }

 private:
  static std::array<ChatReply, 1> as_chat(const Replies& replies) {
    const auto& [output, finished] = replies.choices.front();
    const bool cut =
        finished.reason == FinishReason::max_tokens || finished.reason == FinishReason::context_full;
    return {ChatReply{.content = output.text,
                      .logprobs = output.logprobs,
                      .finish = cut ? ChatFinish::length : ChatFinish::end_of_turn,
                      .usage = finished.usage}};
  }

  std::unique_ptr<LineWriter> lines_;
};

}  // namespace

LineWriter::LineWriter(Shape shape, std::string model_name)
    : shape_(shape), model_name_(std::move(model_name)), start_(steady_seconds()) {}

std::string LineWriter::whole(std::span<const ChatReply> replies) {
  return to_text(last_line(replies.front(), replies.front()));
}

std::string LineWriter::delta(const ChatDelta& delta) {
  logprobs_.insert(logprobs_.end(), delta.logprobs.begin(), delta.logprobs.end());
  std::string frames;
  for (const ReplyEvent& event : delta.events) {
    if (event.kind == ReplyEvent::Kind::arguments) {
      call_->arguments += event.text;
      continue;
    }
    frames += finish_call();
    if (event.kind == ReplyEvent::Kind::call) {
      call_ = {.id = event.id, .name = event.text};
      continue;
    }
    ChatReply news{.logprobs = std::exchange(logprobs_, {})};
    (event.kind == ReplyEvent::Kind::reasoning ? news.reasoning : news.content) = event.text;
    frames += frame(line(news));
  }
  return frames;
}

std::string LineWriter::heartbeat() { return frame(line({})); }

std::string LineWriter::closing(std::span<const ChatReply> replies) {
  return finish_call() + frame(last_line({.logprobs = logprobs_}, replies.front()));
}

std::string LineWriter::failure(const HttpError& error) { return frame(error_body(error)); }

HttpResponse LineWriter::loaded() const {
  Json body = line({});
  body.update({{"done", true}, {"done_reason", "load"}});
  return json_response(body);
}

Json LineWriter::line(const ChatReply& news) const {
  Json text = {{shape_ == Shape::message ? "content" : "response", news.content}};
  if (!news.reasoning.empty()) text["thinking"] = news.reasoning;
  if (Json calls = calls_json(news.tool_calls, calls_sent_); !calls.empty())
    text["tool_calls"] = std::move(calls);

  Json body = {{"model", model_name_}, {"created_at", time_text(std::chrono::system_clock::now())}};
  if (shape_ == Shape::message) body["message"] = {{"role", "assistant"}};
  (shape_ == Shape::message ? body["message"] : body).update(text);
  if (const std::vector<Logprobs> tokens = printed_tokens(news.logprobs); !tokens.empty()) {
    body["logprobs"] = logprobs_json(tokens);
  }
  body["done"] = false;
  return body;
}

Json LineWriter::last_line(const ChatReply& news, const ChatReply& reply) const {
  Json body = line(news);
  body.update({{"done", true},
               {"done_reason", reply.finish == ChatFinish::length ? "length" : "stop"},
               {"total_duration", nanoseconds(steady_seconds() - start_)},
               {"load_duration", 0},
               {"prompt_eval_count", reply.usage.prompt},
               {"prompt_eval_duration", nanoseconds(reply.usage.prompt_seconds)},
               {"eval_count", reply.usage.generated},
               {"eval_duration", nanoseconds(reply.usage.generation_seconds)}});
  return body;
}

std::string LineWriter::finish_call() {
  if (!call_) return "";
  std::string frames = frame(line({.tool_calls = {*std::exchange(call_, std::nullopt)}}));
  ++calls_sent_;
  return frames;
}

std::unique_ptr<ReplyWriter> plain_text_writer(std::unique_ptr<LineWriter> lines) {
  return std::make_unique<PlainTextWriter>(std::move(lines));
}

}  // namespace sluice::ollama
