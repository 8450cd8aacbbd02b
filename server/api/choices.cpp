#include "server/api/choices.h"

#include <utility>

#include "engine/doorbell.h"

namespace sluice {
namespace {

void require_room(const std::vector<Token>& prompt, int context_tokens, const std::string& field) {
  if (std::ssize(prompt) < context_tokens) return;
  const ContextOverflow overflow(static_cast<int>(prompt.size()), context_tokens);
  HttpError error(400, overflow.what(), "context_length_exceeded", field);
  error.prompt_tokens = overflow.prompt_tokens;
  error.context_tokens = overflow.context_tokens;
  throw HttpError(error);
}

}  // namespace

Choices::Choices(const Call& call, Order& order)
    : engine_(call.model.engine()),
      request_(std::move(order.request)),
      prompts_(std::move(order.batch)),
      per_prompt_(order.choices),
      doorbell_(std::make_shared<Doorbell>()) {
  request_.cache_domain = call.cache_domain();
  if (prompts_.empty()) prompts_.push_back(std::exchange(request_.prompt, {}));
  for (const auto& prompt : prompts_) require_room(prompt, engine_.context_tokens(), order.prompt_field);
  if (count() > 1) most_running_ = engine_.status().slots.size();
  submit_more();  // the first finds any other fault, since they differ only in their prompts
}

std::optional<Choices::News> Choices::next(std::chrono::milliseconds timeout) {
  if (std::optional<News> news = poll()) return news;
  doorbell_->wait_for(timeout);
  return poll();
}

void Choices::cancel(int index) {
  std::erase_if(running_, [&](const Running& choice) { return choice.index == index; });
  submit_more();
}

void Choices::submit_more() {
  for (; submitted_ < count() && running_.size() < most_running_ && !scoring_; ++submitted_) {
    Request request = request_;
    request.prompt = prompts_[submitted_ / per_prompt_];
    request.sampling.choice = submitted_ % per_prompt_;
    if (request.sampling.choice > 0) {
      request.score_prompt = false;
    } else if (request.score_prompt && per_prompt_ > 1) {
      scoring_ = submitted_;
    }
    running_.push_back({submitted_, engine_.submit(std::move(request), doorbell_)});
  }
}

std::optional<Choices::News> Choices::poll() {
  for (size_t asked = 0; asked < running_.size(); ++asked) {
    Running choice = std::move(running_.front());
    running_.pop_front();
    const int index = choice.index;
    std::optional<Event> event = choice.handle.next({});
    const Delta* delta = event ? std::get_if<Delta>(&*event) : nullptr;
    if (!event || delta != nullptr) running_.push_back(std::move(choice));
    if (!event) continue;
    if (scoring_ == index && (delta == nullptr || !delta->prompt_reached)) scoring_.reset();
    submit_more();
    return News{index, std::move(*event)};
  }
  return std::nullopt;
}

}  // namespace sluice
