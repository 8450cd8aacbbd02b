#include "server/jinja/unicode.h"

#include <utf8proc.h>

#include <array>

#include "engine/error.h"

namespace sluice::jinja {
namespace {

bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

bool in_categories(char32_t code, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  return category >= first && category <= last;
}

std::u32string fold(char32_t code) {
  std::array<utf8proc_int32_t, 4> folded{};
  int boundary = 0;
  const auto count = utf8proc_decompose_char(static_cast<utf8proc_int32_t>(code), folded.data(),
                                             folded.size(), UTF8PROC_CASEFOLD, &boundary);
  return {folded.begin(), folded.begin() + count};
}

std::string to_folded(char32_t code) {
  std::string out;
  for (const char32_t part : fold(code)) out += encode(part);
  return out;
}

// utf8proc maps one character to one. Those that become several, as "ß" does "SS", fold to several too.
std::string to_upper(char32_t code, bool title) {
  const std::u32string folded = code >= 0x80 && is_lower(code) ? fold(code) : U"";
  if (folded.size() < 2) return encode(title ? utf8proc_totitle(code) : utf8proc_toupper(code));
  std::string out;
  for (const char32_t part : folded) out += encode(title && !out.empty() ? part : utf8proc_toupper(part));
  return out;
}

std::string to_lower(std::string_view text, const Character& character) {
  if (character.code == U'İ') return to_folded(character.code);
  if (character.code == U'Σ' && character.begin > 0) {
    const bool ends_word =
        is_cased(character_before(text, character.begin).code) &&
        (character.end == text.size() || !is_cased(character_at(text, character.end).code));
    if (ends_word) return "ς";
  }
  return encode(utf8proc_tolower(character.code));
}

std::string recase(std::string_view text, const Character& character, Casing casing) {
  const char32_t previous = character.begin == 0 ? U' ' : character_before(text, character.begin).code;
  switch (casing) {
    case Casing::lower: break;
    case Casing::upper: return to_upper(character.code, false);
    case Casing::folded: return to_folded(character.code);
    case Casing::swapped:
      if (is_lower(character.code)) return to_upper(character.code, false);
      break;
    case Casing::capitalized:
      if (character.begin == 0) return to_upper(character.code, true);
      break;
    case Casing::title:
      if (!is_cased(previous)) return to_upper(character.code, true);
      break;
    case Casing::title_words:
      if (is_space(previous) || std::u32string_view(U"-({[<").find(previous) != std::u32string_view::npos) {
        return to_upper(character.code, false);
      }
      break;
  }
  return to_lower(text, character);
}

}  // namespace

Character decode_multibyte(std::string_view text, size_t offset) {
  utf8proc_int32_t code = 0;
  const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data() + offset),
                                     static_cast<utf8proc_ssize_t>(text.size() - offset), &code);
  if (size <= 0) return {U'\uFFFD', offset, offset + 1};
  return {static_cast<char32_t>(code), offset, offset + size};
}

Character character_before(std::string_view text, size_t offset) {
  size_t begin = offset - 1;
  while (begin > 0 && offset - begin < 4 && is_continuation(text[begin])) --begin;
  return {character_at(text, begin).code, begin, offset};
}

std::string encode(char32_t code) {
  if (!utf8proc_codepoint_valid(static_cast<utf8proc_int32_t>(code))) {
    throw InputError("U+{:X} is not a character", static_cast<uint32_t>(code));
  }
  std::array<utf8proc_uint8_t, 4> bytes{};
  return {bytes.begin(),
          bytes.begin() + utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes.data())};
}

size_t count_characters(std::string_view text) {
  Budget::spend_bytes(text.size());
  size_t count = 0;
  for (const char byte : text) count += is_continuation(byte) ? 0 : 1;
  return count;
}

size_t offset_of(std::string_view text, size_t index) {
  size_t offset = 0;
  for (; offset < text.size(); ++offset) {
    if (!is_continuation(text[offset]) && index-- == 0) break;
  }
  Budget::spend_bytes(offset);
  return offset;
}

bool is_line_break(char32_t code) {
  return (code >= '\n' && code <= '\r') || (code >= 0x1C && code <= 0x1E) || code == 0x85 || code == 0x2028 ||
         code == 0x2029;
}

bool is_space(char32_t code) {
  return is_line_break(code) || code == '\t' || code == 0x1F || code == ' ' ||
         (code >= 0x80 && in_categories(code, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZS));
}

bool is_printable(char32_t code) {
  if (code < 0x80) return code >= ' ' && code != 0x7F;
  return in_categories(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_SO);
}

bool is_letter(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO); }
bool is_digit(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_ND); }
bool is_numeric(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO); }
bool is_alphanumeric(char32_t code) { return is_letter(code) || is_numeric(code); }
bool is_word(char32_t code) { return code == '_' || is_alphanumeric(code); }
bool is_lower(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_LL, UTF8PROC_CATEGORY_LL); }
bool is_upper(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LU); }
bool is_cased(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LT); }

Text change_case(const Text& text, Casing casing) {
  const std::string_view bytes = text.view();
  Budget::spend(bytes.size());
  Text out;
  append_rewritten(out, text, [&](const Character& character) {
    std::string changed = recase(bytes, character, casing);
    if (changed == bytes.substr(character.begin, character.end - character.begin)) changed.clear();
    return changed;
  });
  return out.as_markup(text.is_markup());
}

}  // namespace sluice::jinja
