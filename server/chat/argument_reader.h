// Turns a call's arguments into JSON as they are written, from any ArgumentFormat.
//
// It does not validate: the grammar holds a reply to its format. JSON passes through unchanged.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/chat/reply_format.h"

namespace sluice {

using TextTest = std::function<bool(std::string_view)>;

// A tagged value has no quotes, so only the schema tells the string 7 from the number.
struct ParameterKind {
  bool is_string = false;
  // If set, text that reads as another JSON value is still a string, unless this admits that value.
  TextTest admits{};
};

// Those of one signature.
struct ParameterKinds {
  std::map<std::string, ParameterKind, std::less<>> named{};
  std::vector<std::pair<TextTest, ParameterKind>> unnamed{};  // each with a test for its names
  TextTest fits{};  // for the text of all the arguments; set if the tool has other signatures too
};

using ToolKinds = std::vector<ParameterKinds>;

class ArgumentReader {
 public:
  // Both must outlive the reader.
  static std::unique_ptr<ArgumentReader> make(const ArgumentFormat& format, const ToolKinds& kinds);

  virtual ~ArgumentReader() = default;

  // Moves `at` as far as the text allows, and appends to `json`. True once the arguments are over.
  virtual bool read(std::string_view text, size_t& at, std::string& json) = 0;
};

bool is_json(std::string_view text);
std::string json_quoted(std::string_view text);

}  // namespace sluice
