#include "engine/files/json_file.h"

#include <nlohmann/json.hpp>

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

}  // namespace

nlohmann::json parse_json_object(std::string_view text) {
  check_nesting(text);
  try {
    nlohmann::json value = nlohmann::json::parse(text);
    if (!value.is_object()) throw InputError("expected a JSON object, found {}", value.type_name());
    return value;
  } catch (const nlohmann::json::exception& error) {
    std::string_view cause = error.what();  // "[its id] place and cause; last read: any amount of text"
    cause.remove_prefix(cause.find(' ') + 1);
    throw InputError("invalid JSON: {}", cause.substr(0, std::min<size_t>(cause.find("; last read"), 200)));
  }
}

nlohmann::json read_json_file(const std::filesystem::path& path) {
  const std::string text = read_text_file(path);
  return naming_file(path, [&] { return parse_json_object(text); });
}

}  // namespace sluice
