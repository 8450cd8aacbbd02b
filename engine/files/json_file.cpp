#include "engine/files/json_file.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <vector>

#include "engine/files/faults.h"
#include "engine/files/text_file.h"

namespace sluice {
namespace {

// Copying or printing a value recurses. The parser's callback could count the depth, but makes parsing
// quadratic in the length of an array of objects.
void check_nesting(std::string_view text) {
  constexpr int kDeepest = 64;
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '\\') ++i;
    if (letter == '"') in_string = !in_string;
    if (in_string) continue;
    if (letter == ']' || letter == '}') --depth;
    if (letter == '[' || letter == '{') ++depth;
    if (depth > kDeepest) throw InputError("JSON is nested more than {} deep", kDeepest);
  }
}

template <typename T>
std::pair<bool, std::string_view> fits(const nlohmann::json& value) {
  if (std::is_same_v<T, bool>) return {value.is_boolean(), "true or false"};
  if (std::is_same_v<T, float>) return {value.is_number(), "a number"};
  if (std::is_same_v<T, std::string>) return {value.is_string(), "a string"};
  if constexpr (std::is_same_v<T, std::vector<int>>) {
    const auto is_integer = [](const nlohmann::json& item) { return fits<int>(item).first; };
    return {value.is_array() && std::ranges::all_of(value, is_integer), "an array of 32-bit integers"};
  }
  return {value.is_number_integer() && std::abs(value.get<double>()) <= std::numeric_limits<int>::max(),
          "a 32-bit integer"};
}

}  // namespace

nlohmann::json parse_json(std::string_view text) {
  check_nesting(text);
  try {
    return nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception& error) {
    std::string_view cause = error.what();  // "[its id] place and cause; last read: any amount of text"
    cause.remove_prefix(cause.find(' ') + 1);
    throw InputError("invalid JSON: {}", cause.substr(0, std::min<size_t>(cause.find("; last read"), 200)));
  }
}

nlohmann::json parse_json_object(std::string_view text) {
  nlohmann::json value = parse_json(text);
  if (!value.is_object()) throw InputError("expected a JSON object, found {}", value.type_name());
  return value;
}

nlohmann::json read_json_file(const std::filesystem::path& path) {
  const std::string text = read_text_file(path);
  return naming_file(path, [&] { return parse_json_object(text); });
}

template <typename T>
std::optional<T> find_field(const nlohmann::json& object, const std::string& key) {
  const auto value = object.find(key);
  if (value == object.end() || value->is_null()) return std::nullopt;
  if (const auto [valid, expected] = fits<T>(*value); !valid) {
    throw InputError("{} must be {}, not {}", key, expected,
                     value->is_number() ? value->dump() : value->type_name());
  }
  return value->get<T>();
}

template std::optional<bool> find_field(const nlohmann::json&, const std::string&);
template std::optional<int> find_field(const nlohmann::json&, const std::string&);
template std::optional<float> find_field(const nlohmann::json&, const std::string&);
template std::optional<std::string> find_field(const nlohmann::json&, const std::string&);
template std::optional<std::vector<int>> find_field(const nlohmann::json&, const std::string&);

}  // namespace sluice
