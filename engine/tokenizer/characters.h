// Reads characters from text that may not be valid UTF-8. A byte that belongs to no valid sequence is a
// character of its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace sluice {

struct Character {
  int32_t code = -1;  // negative for a stray byte, and beyond the ends of the text
  size_t size = 0;    // in bytes; 0 beyond the ends of the text

  bool valid() const { return code >= 0; }
  bool is_space() const;
  bool is_word_part() const;  // a letter, mark, digit or connector
};

// The same as first_character, for a text that starts beyond ASCII.
Character first_wide_character(std::string_view text);

inline Character first_character(std::string_view text) {
  if (text.empty()) return {};
  return static_cast<uint8_t>(text[0]) < 0x80 ? Character{.code = text[0], .size = 1}
                                              : first_wide_character(text);
}

Character last_character(std::string_view text);

// The number of bytes before the first stray one.
size_t valid_prefix_size(std::string_view text);

void append_character(std::string& text, int32_t code);

// `from` must not be empty.
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

}  // namespace sluice
