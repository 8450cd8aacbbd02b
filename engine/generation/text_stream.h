// Turns the bytes of tokens into text that is safe to send: valid UTF-8 that no later token can change.
// Part of a character, and text that could begin a stop string, is held back.
//
// The text ends before the first stop string to be completed (the longest, if several are at once), so
// it does not depend on how the bytes were cut into tokens.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "engine/generation/stop_matcher.h"
#include "engine/generation/utf8_decoder.h"

namespace sluice {

class TextStream {
 public:
  struct Release {
    std::string text;
    int tokens = 0;  // how many more tokens have now had all of their text released
  };

  // The stop strings are valid UTF-8. The text also ends after the indent of any line but the first, if that
  // is less than `least_indent`.
  explicit TextStream(std::span<const std::string> stops, int least_indent = 0)
      : matcher_(stops), least_indent_(least_indent) {}

  // Adds one token. After the `last` nothing is held back. None may follow that, a stop string or a dedent.
  Release push(std::string_view bytes, bool last);

  // The stop string that ended the text, if one has.
  const std::optional<std::string>& stop() const { return stop_; }
  bool dedented() const { return dedented_; }

 private:
  // The characters that a token has a part in, as offsets in `text_`.
  struct Extent {
    size_t start = 0;
    size_t end = 0;
  };

  void find_end(size_t from);
  bool is_dedent(char byte);
  void cut_at(size_t cut);
  Release release_until(size_t end);

  Utf8Decoder decoder_;
  StopMatcher matcher_;
  std::string text_;
  size_t released_ = 0;
  std::deque<Extent> held_tokens_;
  std::optional<std::string> stop_;

  int least_indent_;
  std::optional<int> indent_;  // of this line so far, while it has nothing else
  bool dedented_ = false;
};

}  // namespace sluice
