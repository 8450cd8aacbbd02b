// Counts a reply's thinking, and when its budget is spent, leaves the model no choice but to close it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "engine/generation/stop_matcher.h"
#include "engine/generation/utf8_decoder.h"
#include "engine/request.h"

namespace sluice {

class ThinkingLimit {
 public:
  // The budget must outlive this.
  explicit ThinkingLimit(const ThinkingBudget& budget);

  // Bans every token but the next of the closing, if that is due.
  void steer(std::span<float> logits) const;
  // Takes what the sampled token prints.
  void accept(std::string_view bytes);

 private:
  enum class Stage : uint8_t { before, within, over };

  [[nodiscard]] bool is_closing() const;
  void push(char byte);

  const ThinkingBudget* budget_;
  Stage stage_;
  size_t opened_ = 0;  // bytes of the opening that have come
  int spent_ = 0;
  size_t forced_ = 0;
  StopMatcher closing_;
  Utf8Decoder decoder_;
};

}  // namespace sluice
