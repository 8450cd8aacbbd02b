// Setters for the common kinds of flag. Each writes to a variable that must outlive it, and takes
// that variable's present value as the default to show.
#pragma once

#include <fmt/ranges.h>

#include <charconv>
#include <cmath>
#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "engine/error.h"
#include "server/cli/flags.h"
#include "server/text.h"

namespace sluice {

inline std::optional<bool> as_boolean(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "1" || word == "true" || word == "on" || word == "enabled") return true;
  if (word == "0" || word == "false" || word == "off" || word == "disabled") return false;
  return std::nullopt;
}

inline bool parse_boolean(std::string_view text) {
  if (const std::optional<bool> value = as_boolean(text)) return *value;
  throw InputError("expected on or off, found '{}'", text);
}

template <typename Number>
std::optional<Number> as_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || !std::isfinite(number)) return std::nullopt;
  return number;
}

template <typename Number>
struct Bounds {
  Number least = std::numeric_limits<Number>::lowest();
  Number most = std::numeric_limits<Number>::max();
};

template <typename Number>
Number parse_number(std::string_view text, Bounds<Number> bounds = {}) {
  const std::optional<Number> number = as_number<Number>(trim(text));
  if (!number)
    throw InputError("expected {}, found '{}'", std::is_integral_v<Number> ? "an integer" : "a number", text);
  if (*number < bounds.least) throw InputError("expected at least {}, found {}", bounds.least, text);
  if (*number > bounds.most) throw InputError("expected at most {}, found {}", bounds.most, text);
  return *number;
}

inline Setter into(bool& target) {
  return {[&target](std::string_view text) { target = parse_boolean(text); }, target ? "on" : ""};
}

inline Setter into(std::string& target) {
  return {[&target](std::string_view text) { target = text; }, target};
}

inline Setter into(std::filesystem::path& target) {
  return {[&target](std::string_view text) { target = text; }, target.string()};
}

template <typename Number>
  requires std::is_arithmetic_v<Number>
Setter into(Number& target, Bounds<Number> bounds = {}) {
  return {[&target, bounds](std::string_view text) { target = parse_number(text, bounds); },
          fmt::to_string(target)};
}

// For a value that overrides the model's own, where `fallback` applies if neither is given.
template <typename Number>
Setter into(std::optional<Number>& target, Number fallback, Bounds<Number> bounds = {}) {
  return {[&target, bounds](std::string_view text) { target = parse_number(text, bounds); },
          fmt::to_string(fallback)};
}

// A comma list. Each use of the flag adds to it.
inline Setter into(std::vector<std::string>& target) {
  return {[&target](std::string_view text) {
    for (std::string& item : split_list(text)) target.push_back(std::move(item));
  }};
}

// A comma list, which replaces the default.
inline Setter into(std::vector<int>& target, Bounds<int> bounds) {
  const auto set = [&target, bounds](std::string_view text) {
    target.clear();
    for (const std::string& item : split_list(text)) target.push_back(parse_number(item, bounds));
  };
  return {set, fmt::format("{}", fmt::join(target, ","))};
}

}  // namespace sluice
