#include "server/api/generation.h"

#include <spdlog/spdlog.h>

#include <chrono>

#include "server/text.h"

namespace sluice {
namespace {

constexpr std::chrono::milliseconds kHangUpCheckInterval{25};
constexpr int kClientClosedRequest = 499;  // nginx's; only the log sees it

RequestHandle submit(const Call& call, Request request, const std::string& prompt_field) {
  request.cache_domain = std::to_string(call.key_number);
  try {
    return call.model.engine().submit(std::move(request));
  } catch (const ContextOverflow& overflow) {
    HttpError error(400, overflow.what(), "context_length_exceeded", prompt_field);
    error.prompt_tokens = overflow.prompt_tokens;
    error.context_tokens = overflow.context_tokens;
    throw HttpError(error);
  }
}

// A submitted request and its answer so far. Destroying it cancels the request.
class Answer {
 public:
  Answer(const Call& call, Order order)
      : handle_(submit(call, std::move(order.request), order.prompt_field)),
        writer_(std::move(order.writer)),
        prompt_only_(order.prompt_only),
        is_abandoned_(call.http.is_abandoned),
        heartbeat_seconds_(call.options.heartbeat_seconds) {}

  std::string whole() {
    while (!finished_) advance();
    return writer_->whole(reply_);
  }

  void stream(const SendBytes& send) {
    try {
      if (send(writer_->opening()) && stream_deltas(send)) send(writer_->closing(reply_));
    } catch (const HttpError& error) {
      send(writer_->failure(error));
    } catch (const std::exception& error) {
      spdlog::error("a stream failed: {}", one_line(error.what()));
      send(writer_->failure(HttpError(500, error.what())));
    }
  }

 private:
  // False if the client has gone.
  bool stream_deltas(const SendBytes& send) {
    double last_sent = steady_seconds();
    while (!finished_) {
      const std::optional<Delta> delta = advance();
      std::string frames = delta ? writer_->delta(*delta) : "";
      const bool overdue = heartbeat_seconds_ > 0 && steady_seconds() - last_sent >= heartbeat_seconds_;
      if (frames.empty() && overdue) frames = writer_->heartbeat();
      if (frames.empty()) continue;
      if (!send(frames)) return false;
      last_sent = steady_seconds();
    }
    return true;
  }

  // Waits briefly for one event and adds it to the reply. Gives it back if it is a delta.
  std::optional<Delta> advance() {
    if (is_abandoned_()) throw HttpError(kClientClosedRequest, "the client closed the connection");
    std::optional<Event> event = handle_.next(kHangUpCheckInterval);
    if (!event) return std::nullopt;
    if (const auto* failed = std::get_if<Failed>(&*event)) throw HttpError(500, failed->message);
    if (const auto* finished = std::get_if<Finished>(&*event)) {
      finish(*finished);
      return std::nullopt;
    }
    if (prompt_only_) return std::nullopt;
    Delta& delta = std::get<Delta>(*event);
    Delta& output = reply_.output;
    output.text += delta.text;
    output.tokens.insert(output.tokens.end(), delta.tokens.begin(), delta.tokens.end());
    output.logprobs.insert(output.logprobs.end(), delta.logprobs.begin(), delta.logprobs.end());
    return std::move(delta);
  }

  void finish(const Finished& finished) {
    finished_ = true;
    reply_.finished = finished;
    if (!prompt_only_) return;
    reply_.finished.reason = FinishReason::max_tokens;
    reply_.finished.usage.generated = 0;
  }

  RequestHandle handle_;
  std::unique_ptr<ReplyWriter> writer_;
  bool prompt_only_;
  std::function<bool()> is_abandoned_;
  double heartbeat_seconds_;
  Reply reply_;
  bool finished_ = false;
};

}  // namespace

HttpResponse generate(const Call& call, Order order) {
  const bool stream = order.stream;
  const auto answer = std::make_shared<Answer>(call, std::move(order));
  if (!stream) return {.body = answer->whole()};
  return {.content_type = "text/event-stream",
          // The second keeps nginx from holding the stream back.
          .headers = {{"Cache-Control", "no-cache"}, {"X-Accel-Buffering", "no"}},
          .stream = [answer](const SendBytes& send) { answer->stream(send); }};
}

}  // namespace sluice
