#include "server/chat/phrase.h"

#include <algorithm>
#include <cctype>
#include <utility>

namespace sluice {
namespace {

constexpr size_t kLongestId = 64;

bool is_id_part(char byte) { return std::isalnum(static_cast<unsigned char>(byte)) != 0; }

size_t skip(std::string_view text, size_t at, size_t most, bool (*is_skipped)(char)) {
  const std::string_view ahead = text.substr(at, most);
  return at + static_cast<size_t>(std::ranges::find_if_not(ahead, is_skipped) - ahead.begin());
}

}  // namespace

size_t marker_size(std::string_view text) {
  if (!text.starts_with('<') && !text.starts_with('[')) return 0;
  const bool is_tag = text[0] == '<';
  const size_t end =
      is_tag ? text.find_first_of("<> \n", 1) : text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_/", 1);
  return end != std::string_view::npos && end > 1 && text[end] == (is_tag ? '>' : ']') ? end + 1 : 0;
}

Match match_phrase(std::string_view text, size_t at, std::string_view phrase) {
  std::string_view id;
  bool follows_gap = true;
  for (const char wanted : phrase) {
    const bool may_have_space = std::exchange(follows_gap, is_space(wanted));
    if (is_space(wanted)) continue;
    if (may_have_space) at = skip(text, at, kMostSpaces, is_space);
    const bool varies = wanted == kAnyId || wanted == kAnyNumber;
    const size_t end = varies ? skip(text, at, kLongestId, is_id_part) : at;
    if (end == text.size()) return {Match::Answer::too_early};
    if (varies ? end == at : text[at] != wanted) return {};
    if (wanted == kAnyId) id = text.substr(at, end - at);
    at = varies ? end : at + 1;
  }
  return {Match::Answer::yes, at, id};
}

Match match_exactly(std::string_view text, size_t at, std::string_view wanted) {
  const std::string_view found = text.substr(at, wanted.size());
  if (!wanted.starts_with(found)) return {};
  return {found.size() == wanted.size() ? Match::Answer::yes : Match::Answer::too_early, at + found.size()};
}

}  // namespace sluice
