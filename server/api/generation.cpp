#include "server/api/generation.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>

#include "server/api/choices.h"
#include "server/text.h"

namespace sluice {
namespace {

constexpr std::chrono::milliseconds kHangUpCheckInterval{25};

template <typename T>
void append(std::vector<T>& target, const std::vector<T>& more) {
  target.insert(target.end(), more.begin(), more.end());
}

// A prompt counts as cached only as far as none of its choices computed it. Times are the longest.
Usage total_usage(std::span<const Reply> choices, size_t per_prompt) {
  Usage total;
  for (; !choices.empty(); choices = choices.subspan(per_prompt)) {
    int cached = choices.front().finished.usage.cached;
    for (const Reply& choice : choices.first(per_prompt)) {
      const Usage& usage = choice.finished.usage;
      cached = std::min(cached, usage.cached);
      total.generated += usage.generated;
      total.prompt_seconds = std::max(total.prompt_seconds, usage.prompt_seconds);
      total.generation_seconds = std::max(total.generation_seconds, usage.generation_seconds);
    }
    total.prompt += choices.front().finished.usage.prompt;
    total.cached += cached;
  }
  return total;
}

// A submitted order and its answer so far. Destroying it cancels the work.
class Answer {
 public:
  Answer(const Call& call, Order order)
      : writer_(std::move(order.writer)),
        stream_(order.stream),
        prompt_only_(order.prompt_only),
        reports_progress_(order.request.report_progress),
        scores_prompt_(order.request.score_prompt),
        require_client_(call.http.require_client),
        heartbeat_seconds_(order.heartbeat_seconds.value_or(call.options.heartbeat_seconds)),
        choices_(call, order),
        begun_(choices_.count()) {
    replies_.choices.resize(choices_.count());
  }

  std::string whole() {
    while (!choices_.all_ended()) advance();
    return writer_->whole(totalled());
  }

  void stream(const SendBytes& send) {
    try {
      if (send(writer_->opening()) && stream_choices(send)) send(writer_->closing(totalled()));
    } catch (const HttpError& error) {
      send(writer_->failure(error));
    } catch (const std::exception& error) {
      spdlog::error("a stream failed: {}", one_line(error.what()));
      send(writer_->failure(HttpError(500, error.what())));
    }
  }

 private:
  // False if the client has gone.
  bool stream_choices(const SendBytes& send) {
    double last_sent = steady_seconds();
    while (!choices_.all_ended()) {
      advance();
      const bool overdue = heartbeat_seconds_ > 0 && steady_seconds() - last_sent >= heartbeat_seconds_;
      if (frames_.empty() && overdue) frames_ = writer_->heartbeat();
      if (frames_.empty()) continue;
      if (!send(std::exchange(frames_, {}))) return false;
      last_sent = steady_seconds();
    }
    return true;
  }

  // Waits briefly for one event, and adds it to the replies and to a stream's frames.
  void advance() {
    require_client_();
    const std::optional<Choices::News> news = choices_.next(kHangUpCheckInterval);
    if (!news) return;
    if (const auto* failed = std::get_if<Failed>(&news->event))
      throw HttpError(failed->bad_input ? 400 : 500, failed->message);
    if (const auto* finished = std::get_if<Finished>(&news->event)) {
      finish(news->index, *finished);
    } else if (const auto& delta = std::get<Delta>(news->event); delta.prompt_reached) {
      add_to_prompt(news->index, delta);
    } else if (!prompt_only_) {
      add_to_output(news->index, delta);
    }
  }

  void add_to_prompt(int index, const Delta& delta) {
    append(replies_.choices[index].output.prompt_logprobs, delta.prompt_logprobs);
    if (stream_ && reports_progress_) frames_ += writer_->progress(index, delta);
  }

  void share_scores(int index) {
    if (!scores_prompt_ || begun_[index]) return;
    begun_[index] = true;
    std::vector<Logprobs>& scores = replies_.choices[index].output.prompt_logprobs;
    scores = replies_.choices[index - index % choices_.per_prompt()].output.prompt_logprobs;
    if (stream_) frames_ += writer_->scores(index, scores);
  }

  void add_to_output(int index, const Delta& delta) {
    share_scores(index);
    const std::optional<std::string> stop = writer_->inspect(index, delta);
    Delta& output = replies_.choices[index].output;
    output.text += delta.text;
    append(output.tokens, delta.tokens);
    append(output.logprobs, delta.logprobs);
    if (stream_) frames_ += writer_->delta(index, delta);
    if (!stop) return;
    choices_.cancel(index);
    finish(index, {.reason = FinishReason::stop_string, .stop_string = *stop, .usage = delta.usage});
  }

  void finish(int index, Finished finished) {
    share_scores(index);
    if (prompt_only_) {
      finished.reason = FinishReason::max_tokens;
      finished.usage.generated = 0;
    }
    replies_.choices[index].finished = std::move(finished);
    if (stream_) frames_ += writer_->finish(index, replies_.choices[index]);
  }

  const Replies& totalled() {
    replies_.usage = total_usage(replies_.choices, choices_.per_prompt());
    return replies_;
  }

  std::unique_ptr<ReplyWriter> writer_;
  bool stream_;
  bool prompt_only_;
  bool reports_progress_;
  bool scores_prompt_;
  std::function<void()> require_client_;
  double heartbeat_seconds_;

  Choices choices_;
  std::vector<bool> begun_;  // by choice: it has its prompt's scores
  Replies replies_;
  std::string frames_;  // not sent yet
};

}  // namespace

HttpResponse generate(const Call& call, Order order) {
  const bool stream = order.stream;
  const std::string stream_type = order.stream_type;
  const auto answer = std::make_shared<Answer>(call, std::move(order));
  if (!stream) return {.body = answer->whole()};
  return {.content_type = stream_type,
          // The second keeps nginx from holding the stream back.
          .headers = {{"Cache-Control", "no-cache"}, {"X-Accel-Buffering", "no"}},
          .stream = [answer](const SendBytes& send) { answer->stream(send); }};
}

}  // namespace sluice
