#include "server/chat/argument_reader.h"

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

class TaggedReader : public ArgumentReader {
 public:
  TaggedReader(const ArgumentFormat& format, const ParameterKinds& kinds) : format_(format), kinds_(kinds) {}

  bool read(Text text, size_t& at, std::string& json) override {
    while (place_ != Place::over && step(text, at, json)) {
    }
    return place_ == Place::over;
  }

 private:
  enum class Place : uint8_t { before_key, key, value, over };

  bool step(Text text, size_t& at, std::string& json) {
    if (place_ == Place::key) return read_key(text, at, json);
    if (place_ == Place::value) return read_value(text, at, json);
    const Match key = match_phrase(text, at, format_.before_key);
    if (key.too_early()) return false;
    if (key) at = key.end;
    const bool is_first = std::exchange(is_first_, false);
    json += key ? (is_first ? "{" : ", ") : (is_first ? "{}" : "}");
    place_ = key ? Place::key : Place::over;
    return true;
  }

  bool read_key(Text text, size_t& at, std::string& json) {
    const Match as_string = match_phrase(text, at, format_.before_string);
    const Match as_other = match_phrase(text, at, format_.before_value);
    if (as_string.too_early() || as_other.too_early()) return false;
    if (!as_string && !as_other) {
      held_ += text[at++];
      return true;
    }
    const size_t end = as_string ? as_string.end : as_other.end;
    const Text phrase = format_.before_string;
    const Match space = match_exactly(text, end, phrase.substr(phrase.find_last_not_of(" \n") + 1));
    if (space.too_early()) return false;
    at = space ? space.end : end;

    const auto declared = kinds_.find(held_);
    kind_ = declared == kinds_.end() ? ParameterKind() : declared->second;
    if (!as_string || !as_other) kind_ = {.is_string = !as_other};  // the tag says which
    json += json_quoted(std::exchange(held_, "")) + (kind_.is_string ? ": \"" : ": ");
    place_ = Place::value;
    return true;
  }

  // A string streams. Any other value waits for its end, since it may turn out to be a string after all.
  bool read_value(Text text, size_t& at, std::string& json) {
    Match end = match_exactly(text, at, format_.after_value);
    if (!end && !end.too_early()) end = match_exactly(text, at, trim(format_.after_value));
    if (end.too_early()) return false;
    if (!end) {
      if (kind_.is_string) {
        json += escaped(text[at++]);
      } else {
        held_ += text[at++];
      }
      return true;
    }
    json += kind_.is_string ? "\"" : held_value();
    held_.clear();
    at = end.end;
    place_ = Place::before_key;
    return true;
  }

  [[nodiscard]] std::string held_value() const {
    const std::optional<std::string> json = literal_as_json(held_);
    return json && (!kind_.admits || kind_.admits(*json)) ? *json : json_quoted(held_);
  }

  const ArgumentFormat& format_;
  const ParameterKinds& kinds_;
  Place place_ = Place::before_key;
  bool is_first_ = true;
  std::string held_;
  ParameterKind kind_;
};

}  // namespace

std::unique_ptr<ArgumentReader> ArgumentReader::make(const ArgumentFormat& format,
                                                     const ParameterKinds& kinds) {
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
