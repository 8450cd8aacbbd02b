#include "server/chat/argument_reader.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/error.h"
#include "server/chat/phrase.h"
#include "server/jinja/json.h"
#include "server/text.h"

namespace sluice {
namespace {

using Text = std::string_view;

std::string escaped(char byte) {
  if (byte == '"' || byte == '\\') return {'\\', byte};
  if (byte == '\n') return "\\n";
  if (byte == '\t') return "\\t";
  return static_cast<unsigned char>(byte) < ' ' ? fmt::format("\\u{:04x}", int{byte}) : std::string(1, byte);
}

// JSON and its relatives: Python's literals and keyword arguments, bare keys, and raw strings.
class BracketedReader : public ArgumentReader {
 public:
  explicit BracketedReader(Text raw_quote = "") : raw_quote_(raw_quote) {}

  bool read(Text text, size_t& at, std::string& json) override {
    while (at < text.size()) {
      const bool advanced = quote_.empty() ? read_outside(text, at, json) : read_in_string(text, at, json);
      if (!advanced) return false;
      if (is_over_) return true;
    }
    return false;
  }

 private:
  bool read_outside(Text text, size_t& at, std::string& json) {
    const Match raw = raw_quote_.empty() ? Match() : match_exactly(text, at, raw_quote_);
    if (raw.too_early()) return false;
    const char byte = text[at];
    at = raw ? raw.end : at + 1;
    if (!raw && Text("\"'{}[](),:=").find(byte) == Text::npos) {
      (word_.empty() && is_space(byte) ? json : word_) += byte;
      return true;
    }
    end_word(byte == ':' || byte == '=', json);
    if (raw || byte == '"' || byte == '\'') {
      quote_ = raw ? std::string(raw_quote_) : std::string(1, byte);
      json += '"';
    } else {
      json += punctuation(byte);
    }
    return true;
  }

  // Parentheses are the call's own, or else a tuple's.
  char punctuation(char byte) {
    if (byte == '{' || byte == '[' || byte == '(') ++depth_;
    if (byte == '}' || byte == ']' || byte == ')') is_over_ = --depth_ <= 0;
    if (byte == '(') return depth_ == 1 ? '{' : '[';
    if (byte == ')') return is_over_ ? '}' : ']';
    return byte == '=' ? ':' : byte;
  }

  void end_word(bool is_key, std::string& json) {
    if (word_.empty()) return;
    const Text word = trim(word_);
    if (is_key) {
      json += json_quoted(word);
    } else {
      json += word == "True" ? "true" : word == "False" ? "false" : word == "None" ? "null" : word;
    }
    json += Text(word_).substr(word.size());
    word_.clear();
  }

  bool read_in_string(Text text, size_t& at, std::string& json) {
    const Match end = match_exactly(text, at, quote_);
    const bool is_escape = text[at] == '\\' && quote_ != raw_quote_;
    if (end.too_early() || (is_escape && at + 1 == text.size())) return false;
    if (end) {
      json += '"';
      quote_.clear();
      at = end.end;
    } else if (is_escape) {
      json += text[at + 1] == '\'' ? "'" : text.substr(at, 2);
      at += 2;
    } else {
      json += escaped(text[at++]);
    }
    return true;
  }

  Text raw_quote_;
  std::string quote_;  // that ends the string being read; empty outside one
  std::string word_;   // a number, a literal or a bare key, until what follows tells which
  int depth_ = 0;
  bool is_over_ = false;
};

// One value in JSON's or Python's notation.
std::optional<std::string> literal_as_json(Text value) {
  const std::string list = fmt::format("[{}]", trim(value));
  std::string json;
  size_t at = 0;
  if (!BracketedReader().read(list, at, json) || at != list.size()) return std::nullopt;
  json = json.substr(1, json.size() - 2);
  return is_json(json) && !json.starts_with('"') ? std::optional(json) : std::nullopt;
}

// Null if the signature has no such parameter.
const ParameterKind* kind_in(const ParameterKinds& kinds, Text name) {
  if (const auto named = kinds.named.find(name); named != kinds.named.end()) return &named->second;
  const auto unnamed =
      std::ranges::find_if(kinds.unnamed, [&](const auto& pair) { return pair.first(name); });
  return unnamed == kinds.unnamed.end() ? nullptr : &unnamed->second;
}

bool takes_other_value(const ParameterKind* kind, Text json) {
  return kind != nullptr && !kind->is_string && (!kind->admits || kind->admits(json));
}

// A string streams. Any other value waits for its end, since it may turn out to be a string after all. One on
// which the tool's signatures disagree waits for the end of the arguments, which then fit one of them.
class TaggedReader : public ArgumentReader {
 public:
  TaggedReader(const ArgumentFormat& format, const ToolKinds& kinds) : format_(format), kinds_(kinds) {}

  bool read(Text text, size_t& at, std::string& json) override {
    begin_ = std::min(begin_, at);
    while (place_ != Place::over && step(text, at, json)) {
    }
    return place_ == Place::over;
  }

 private:
  enum class Place : uint8_t { before_key, key, string, other_value, over };

  struct Undecided {
    std::string key, as_string, as_other;
  };

  bool step(Text text, size_t& at, std::string& json) {
    if (place_ == Place::key) return read_key(text, at, json);
    if (place_ != Place::before_key) return read_value(text, at, json);
    const Match key = match_phrase(text, at, format_.before_key);
    if (key.too_early()) return false;
    if (key) {
      at = key.end;
      key_.clear();
    } else {
      end_arguments(trim(text.substr(begin_, at - begin_)), json);
    }
    place_ = key ? Place::key : Place::over;
    return true;
  }

  bool read_key(Text text, size_t& at, std::string& json) {
    const Match as_string = match_phrase(text, at, format_.before_string);
    const Match as_other = match_phrase(text, at, format_.before_value);
    if (as_string.too_early() || as_other.too_early()) return false;
    if (!as_string && !as_other) {
      key_ += text[at++];
      return true;
    }
    const size_t end = as_string ? as_string.end : as_other.end;
    const Text phrase = format_.before_string;
    const Match space = match_exactly(text, end, phrase.substr(phrase.find_last_not_of(" \n") + 1));
    if (space.too_early()) return false;
    at = space ? space.end : end;

    // In some formats the tag says whether it is a string.
    candidates_.clear();
    for (const ParameterKinds& kinds : kinds_) {
      const ParameterKind* kind = as_string && as_other ? kind_in(kinds, key_) : nullptr;
      if (kind != nullptr) candidates_.push_back(kind);
    }
    const bool is_string =
        candidates_.empty() ? !as_other : std::ranges::all_of(candidates_, &ParameterKind::is_string);
    if (is_string) json += begin_member(key_) + '"';
    place_ = is_string ? Place::string : Place::other_value;
    return true;
  }

  bool read_value(Text text, size_t& at, std::string& json) {
    Match end = match_exactly(text, at, format_.after_value);
    if (!end && !end.too_early()) end = match_exactly(text, at, trim(format_.after_value));
    if (end.too_early()) return false;
    if (!end) {
      if (place_ == Place::string) {
        json += escaped(text[at++]);
      } else {
        held_ += text[at++];
      }
      return true;
    }
    json += place_ == Place::string ? "\"" : held_member(std::exchange(held_, ""));
    at = end.end;
    place_ = Place::before_key;
    return true;
  }

  // Empty if it must wait.
  std::string held_member(const std::string& value) {
    const std::optional<std::string> other = literal_as_json(value);
    if (!other) return begin_member(key_) + json_quoted(value);
    const auto takers = std::ranges::count_if(
        candidates_, [&](const ParameterKind* kind) { return takes_other_value(kind, *other); });
    if (takers == std::ssize(candidates_)) return begin_member(key_) + *other;
    if (takers == 0) return begin_member(key_) + json_quoted(value);
    undecided_.push_back({key_, json_quoted(value), *other});
    return "";
  }

  void end_arguments(Text arguments, std::string& json) {
    if (!undecided_.empty()) {
      // If none of the others fits, it is the last.
      const ParameterKinds& kinds = *std::find_if(
          kinds_.begin(), kinds_.end() - 1, [&](const ParameterKinds& each) { return each.fits(arguments); });
      for (const auto& [key, as_string, as_other] : undecided_) {
        json += begin_member(key) + (takes_other_value(kind_in(kinds, key), as_other) ? as_other : as_string);
      }
    }
    json += is_first_ ? "{}" : "}";
  }

  std::string begin_member(Text key) {
    return (std::exchange(is_first_, false) ? "{" : ", ") + json_quoted(key) + ": ";
  }

  const ArgumentFormat& format_;
  const ToolKinds& kinds_;
  size_t begin_ = Text::npos;  // of the arguments, in the text
  Place place_ = Place::before_key;
  bool is_first_ = true;
  std::string key_;
  std::vector<const ParameterKind*> candidates_;  // its kind in each signature that has it
  std::string held_;
  std::vector<Undecided> undecided_;
};

}  // namespace

std::unique_ptr<ArgumentReader> ArgumentReader::make(const ArgumentFormat& format, const ToolKinds& kinds) {
  if (format.style == ArgumentFormat::Style::tagged) return std::make_unique<TaggedReader>(format, kinds);
  return std::make_unique<BracketedReader>(format.raw_quote);
}

std::string json_quoted(std::string_view text) {
  std::string json = "\"";
  for (const char byte : text) json += escaped(byte);
  return json + '"';
}

bool is_json(std::string_view text) {
  try {
    jinja::parse_json(text);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace sluice
