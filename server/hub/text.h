// Small operations on the text of names, headers and variables.
#pragma once

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

namespace sluice::hub {

inline bool is_control(unsigned char byte) { return std::iscntrl(byte) != 0; }

// The hub's own words, made safe to show on one line of a terminal.
inline std::string printable(std::string_view text) {
  std::string line(text.substr(0, 400));
  std::ranges::replace_if(line, is_control, ' ');
  return line;
}

inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& byte : lower) byte = static_cast<char>(std::tolower(static_cast<unsigned char>(byte)));
  return lower;
}

inline std::string trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return "";
  return std::string(text.substr(first, text.find_last_not_of(" \t\r\n") + 1 - first));
}

// The number that `text` starts with, or 0.
inline uint32_t leading_number(std::string_view text) {
  uint32_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace sluice::hub
