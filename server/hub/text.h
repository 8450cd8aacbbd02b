// Small operations on the text of names, headers and variables.
#pragma once

#include <cctype>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

#include "server/text.h"

namespace sluice::hub {

inline bool is_control(unsigned char byte) { return std::iscntrl(byte) != 0; }

// The hub's own words, made safe to show on one line of a terminal.
inline std::string printable(std::string_view text) { return one_line(text.substr(0, 400)); }

// The number that `text` starts with, or 0.
inline uint32_t leading_number(std::string_view text) {
  uint32_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace sluice::hub
