// How a family of models writes a reply, as data. One parser and one grammar serve every family.
//
// All texts are phrases (phrase.h). Of several forms, the first is the one that Sluice writes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

using Phrases = std::vector<std::string>;

struct ThinkingFormat {
  std::string opening = "<think>\n";
  std::string closing = "\n</think>\n\n";
  bool expected = false;  // the template knows of thinking. If not, a reply may still begin with it

  bool operator==(const ThinkingFormat&) const = default;
};

// Most families have nothing around their content.
struct ContentFormat {
  Phrases openings{};
  std::string closing{};

  bool operator==(const ContentFormat&) const = default;
};

struct ArgumentFormat {
  enum class Style : uint8_t {
    json,    // {"city": "Oslo", "days": 2}
    keyed,   // (city="Oslo", days=2), or {city:<|"|>Oslo<|"|>,days:2}
    tagged,  // <parameter=city>Oslo</parameter><parameter=days>2</parameter>
  };

  Style style = Style::json;
  std::string brackets = "{}";  // not for `tagged`
  std::string raw_quote{};      // if set, it encloses strings, which then have no escapes

  std::string before_key{};
  std::string before_value{};   // from the end of a key
  std::string before_string{};  // the same, for a `tagged` string; its trailing white space is exact
  std::string after_value{};    // its leading white space is exact

  [[nodiscard]] bool is_python() const { return brackets == "()"; }

  bool operator==(const ArgumentFormat&) const = default;
};

// opening name after_name arguments (between name after_name arguments)* closing
struct CallFormat {
  Phrases openings{};
  std::string late_opening{};  // the opening within content; empty if calls cannot follow content
  Phrases after_name{};
  ArgumentFormat arguments{};
  std::string between{};  // empty for a family that makes one call at a time
  std::string closing{};

  bool operator==(const CallFormat&) const = default;
};

struct ReplyFormat {
  ThinkingFormat thinking{};
  ContentFormat content{};
  CallFormat calls{};

  bool operator==(const ReplyFormat&) const = default;
};

// Every phrase of the format, a line each.
std::string all_phrases(const ReplyFormat& format);

// The marker that begins this opening of a call, if it has one that means nothing else.
std::string_view call_marker(const ReplyFormat& format, std::string_view opening);

}  // namespace sluice
