#include "server/jinja/strings.h"

#include <algorithm>
#include <cstring>

#include "engine/error.h"
#include "server/jinja/unicode.h"

namespace sluice::jinja {
namespace {

bool is_not_space(char32_t code) { return !is_space(code); }

// Where the separator nearest to one side lies, if there is one.
std::optional<ByteRange> find_separator(std::string_view text, const Value& separator, Side from) {
  if (const Text* needle = separator.if_text()) {
    const size_t begin = from == Side::left ? find(text, needle->view()) : find_last(text, needle->view());
    if (begin == kNotFound) return std::nullopt;
    return ByteRange{begin, begin + needle->size()};
  }
  ByteRange spaces;
  if (from == Side::left) {
    spaces.begin = skip_while(text, 0, is_not_space);
    spaces.end = skip_while(text, spaces.begin, is_space);
  } else {
    spaces.end = skip_back_while(text, text.size(), is_not_space);
    spaces.begin = skip_back_while(text, spaces.end, is_space);
  }
  if (spaces.begin == spaces.end) return std::nullopt;
  return spaces;
}

}  // namespace

size_t find(std::string_view text, std::string_view needle, size_t from) {
  // memmem is linear on any input, which string_view::find is not.
  const void* match = memmem(text.data() + from, text.size() - from, needle.data(), needle.size());
  const size_t offset = match ? static_cast<const char*>(match) - text.data() : kNotFound;
  Budget::spend_bytes(2 * (std::min(offset, text.size()) - from + needle.size()));
  return offset;
}

size_t find_last(std::string_view text, std::string_view needle) {
  for (size_t end = text.size() + 1; end-- > needle.size();) {
    if (!needle.empty() && text[end - 1] != needle.back()) {
      Budget::spend(end % kBytesPerStep == 0 ? 1 : 0);
      continue;
    }
    Budget::spend_bytes(needle.size());
    if (text.substr(0, end).ends_with(needle)) return end - needle.size();
  }
  return kNotFound;
}

Text strip(const Text& text, const Value& characters, Side side) {
  const auto unwanted = [&](char32_t code) {
    return characters.is<None>() ? is_space(code) : find(characters.text().view(), encode(code)) != kNotFound;
  };
  const size_t end = side == Side::left ? text.size() : skip_back_while(text.view(), text.size(), unwanted);
  return text.slice(side == Side::right ? 0 : skip_while(text.view(), 0, unwanted), end);
}

std::vector<Value> split(const Text& text, const Value& separator, int64_t limit, Side from) {
  const bool on_spaces = separator.is<None>();
  if (!on_spaces && separator.text().empty()) throw InputError("a separator cannot be empty");
  std::vector<Value> parts;
  Text rest = on_spaces ? strip(text, None{}, from) : text;
  for (; limit != 0; --limit) {
    const auto cut = find_separator(rest.view(), separator, from);
    if (!cut) break;
    push(parts, from == Side::left ? rest.slice(0, cut->begin) : rest.slice(cut->end));
    rest = from == Side::left ? rest.slice(cut->end) : rest.slice(0, cut->begin);
  }
  if (!on_spaces || !rest.empty()) push(parts, rest);
  if (from == Side::right) std::ranges::reverse(parts);
  return parts;
}

std::vector<Value> split_lines(const Text& text, bool keep_ends) {
  const std::string_view bytes = text.view();
  std::vector<Value> lines;
  for (size_t begin = 0; begin < bytes.size();) {
    const size_t end = skip_while(bytes, begin, [](char32_t code) { return !is_line_break(code); });
    size_t next = end == bytes.size() ? end : character_at(bytes, end).end;
    if (bytes.substr(end).starts_with("\r\n")) ++next;
    push(lines, text.slice(begin, keep_ends ? next : end));
    begin = next;
  }
  return lines;
}

Text join(const std::vector<Value>& texts, const Text& separator) {
  Budget::spend(texts.size());
  Text out;
  for (const Value& text : texts) {
    if (&text != texts.data()) out.append(separator);
    out.append(text.text());
  }
  return out;
}

Text replace(const Text& text, const Text& old, const Text& replacement, int64_t limit) {
  Text out;
  size_t copied = 0;
  for (size_t from = 0; limit != 0 && from <= text.size(); --limit) {
    const size_t match = find(text.view(), old.view(), from);
    if (match == kNotFound) break;
    Budget::spend(1);
    out.append(text.slice(copied, match)).append(replacement);
    from = copied = match + old.size();
    // The empty string occurs once between characters.
    if (old.empty()) from = match < text.size() ? character_at(text.view(), match).end : match + 1;
  }
  return out.append(text.slice(copied));
}

Text repeat(const Text& text, int64_t count) {
  if (count <= 0) return {};
  const size_t size = text.size() * count;
  check_text_size(size);
  Text out = text;
  while (out.size() < size) out.append(out.slice(0, size - out.size()));
  return out;
}

Text pad(const Text& text, int64_t width, const Text& fill, Side side) {
  if (count_characters(fill.view()) != 1) throw InputError("the fill must be one character");
  const int64_t missing = width - static_cast<int64_t>(count_characters(text.view()));
  if (missing <= 0) return text;
  int64_t before = side == Side::left ? missing : 0;
  if (side == Side::both) before = missing / 2 + (missing & width & 1);  // as str.center rounds
  return repeat(fill, before).append(text).append(repeat(fill, missing - before));
}

Text escape_html(const Text& text) {
  if (text.is_markup()) return text;
  Text out;
  append_rewritten(out, text, [](const Character& character) -> std::string {
    switch (character.code) {
      case '&': return "&amp;";
      case '<': return "&lt;";
      case '>': return "&gt;";
      case '"': return "&#34;";
      case '\'': return "&#39;";
      default: return {};
    }
  });
  return out.as_markup();
}

}  // namespace sluice::jinja
