#include "engine/tokenizer/characters.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

namespace sluice {
namespace {

constexpr size_t kLongestCharacter = 4;  // bytes

}  // namespace

bool Character::is_space() const {
  const utf8proc_category_t category = utf8proc_category(code);
  return (code >= '\t' && code <= '\r') || code == 0x85 ||
         (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

bool Character::is_word_part() const {
  const utf8proc_category_t category = utf8proc_category(code);
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) ||
         category == UTF8PROC_CATEGORY_PC;
}

Character first_wide_character(std::string_view text) {
  int32_t code = -1;
  const utf8proc_ssize_t size =
      utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
  if (size < 0) return {.code = -1, .size = 1};
  return {.code = code, .size = static_cast<size_t>(size)};
}

Character last_character(std::string_view text) {
  if (text.empty()) return {};
  for (size_t size = 1; size <= std::min(kLongestCharacter, text.size()); ++size) {
    const Character character = first_character(text.substr(text.size() - size));
    if (character.valid() && character.size == size) return character;
  }
  return {.code = -1, .size = 1};
}

size_t valid_prefix_size(std::string_view text) {
  size_t size = 0;
  while (true) {
    const Character character = first_character(text.substr(size));
    if (!character.valid()) return size;
    size += character.size;
  }
}

void append_character(std::string& text, int32_t code) {
  std::array<uint8_t, kLongestCharacter> bytes{};
  const utf8proc_ssize_t size = utf8proc_encode_char(code, bytes.data());
  text.append(bytes.begin(), bytes.begin() + size);
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  result.append(text);
  return result;
}

}  // namespace sluice
