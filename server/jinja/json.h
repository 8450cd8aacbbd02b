// JSON to values and back, as Python's json module does it.
#pragma once

#include "server/jinja/value.h"

namespace sluice::jinja {

// Every string and key is untrusted. Throws InputError if the text is not JSON or is nested too deep.
Value parse_json(std::string_view text);

struct JsonStyle {
  bool ensure_ascii = false;
  bool sort_keys = false;
  std::optional<Text> indent{};  // if present, each item has a line of its own
  Text item_separator{", "};
  Text key_separator{": "};
};

Text to_json(const Value& value, const JsonStyle& style);

}  // namespace sluice::jinja
