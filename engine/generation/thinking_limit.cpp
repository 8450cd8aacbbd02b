#include "engine/generation/thinking_limit.h"

#include <algorithm>
#include <cctype>
#include <limits>

namespace sluice {

ThinkingLimit::ThinkingLimit(const ThinkingBudget& budget)
    : budget_(&budget),
      stage_(budget.opening.empty() ? Stage::within : Stage::before),
      closing_({&budget.closing, 1}) {}

// A character that has begun may be finished first.
bool ThinkingLimit::is_closing() const {
  constexpr int kLongestCharacter = 4;
  const int overdue = spent_ - budget_->tokens;
  const bool is_due = forced_ > 0 || overdue >= (decoder_.inside_character() ? kLongestCharacter : 0);
  return stage_ == Stage::within && is_due && forced_ < budget_->closing_tokens.size();
}

void ThinkingLimit::steer(std::span<float> logits) const {
  if (!is_closing()) return;
  std::ranges::fill(logits, -std::numeric_limits<float>::infinity());
  logits[budget_->closing_tokens[forced_]] = 0;
}

void ThinkingLimit::accept(std::string_view bytes) {
  if (is_closing()) ++forced_;
  if (stage_ == Stage::within) ++spent_;
  for (const char byte : bytes) push(byte);
}

void ThinkingLimit::push(char byte) {
  if (stage_ == Stage::within) {
    std::string text;
    decoder_.push(byte, text);
    closing_.push(byte);
    if (closing_.matched() > 0) stage_ = Stage::over;
  } else if (stage_ == Stage::before && byte == budget_->opening[opened_]) {
    if (++opened_ == budget_->opening.size()) stage_ = Stage::within;
  } else if (opened_ > 0 || std::isspace(static_cast<unsigned char>(byte)) == 0) {
    stage_ = Stage::over;
  }
}

}  // namespace sluice
