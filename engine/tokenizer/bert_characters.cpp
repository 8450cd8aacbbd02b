#include "engine/tokenizer/bert_characters.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <span>

#include "engine/tokenizer/characters.h"

namespace sluice {
namespace {

struct CodeRange {
  int32_t first;
  int32_t last;
};

// The blocks of ideographs that BERT knew. The package starts the sixth 256 codes late.
constexpr auto kIdeographs = std::to_array<CodeRange>({{0x3400, 0x4DBF},
                                                       {0x4E00, 0x9FFF},
                                                       {0xF900, 0xFAFF},
                                                       {0x20000, 0x2A6DF},
                                                       {0x2A700, 0x2B81F},
                                                       {0x2B920, 0x2CEAF},
                                                       {0x2F800, 0x2FA1F}});

// The package goes by Unicode 8, where these ranges have no marks, no format characters and nothing to
// decompose.
constexpr auto kPlainInUnicode8 = std::to_array<CodeRange>({
    {0x7FD, 0x7FD},     {0x890, 0x8E2},     {0x9FE, 0x9FE},     {0xAFA, 0xAFF},     {0xB55, 0xB55},
    {0xC04, 0xC3C},     {0xD00, 0xD00},     {0xD3B, 0xD3C},     {0xD81, 0xD81},     {0xEBA, 0xEBA},
    {0xECE, 0xECE},     {0x180F, 0x1886},   {0x1ABF, 0x1ACE},   {0x1DF6, 0x1DFB},   {0xA82C, 0xA82C},
    {0xA8C5, 0xA8C5},   {0xA8FF, 0xA8FF},   {0xA9BD, 0xA9BD},   {0x10D24, 0x10F85}, {0x11070, 0x11074},
    {0x110C2, 0x110CD}, {0x111C9, 0x111C9}, {0x111CF, 0x111CF}, {0x1123E, 0x11241}, {0x1133B, 0x1133B},
    {0x11438, 0x1145E}, {0x1182F, 0x13455}, {0x16F4F, 0x16F4F}, {0x16FE4, 0x16FE4}, {0x1CF00, 0x1CF46},
    {0x1E000, 0x1E4EF}, {0x1E944, 0x1E94A},
});

bool is_among(std::span<const CodeRange> ranges, int32_t code) {
  const auto range = std::ranges::lower_bound(ranges, code, {}, &CodeRange::last);
  return range != ranges.end() && range->first <= code;
}

bool is_dropped(int32_t code) {
  if (code == '\t' || code == '\n' || code == '\r') return false;
  const utf8proc_category_t category = utf8proc_category(code);
  return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF ||
         category == UTF8PROC_CATEGORY_CO || code == 0xFFFD;
}

// The two named were non-spacing marks in Unicode 8.
bool is_accent(int32_t code) {
  return utf8proc_category(code) == UTF8PROC_CATEGORY_MN || code == 0x1734 || code == 0x1171E;
}

void append_cased(const BertNormalize& step, int32_t code, std::string& text) {
  constexpr int32_t kDottedCapitalI = 0x130;  // the one letter whose lower case is two characters
  append_character(text, step.lowercase ? utf8proc_tolower(code) : code);
  if (step.lowercase && code == kDottedCapitalI) text += "\u0307";
}

void append_without_accents(const BertNormalize& step, int32_t code, std::string& text) {
  std::array<int32_t, 4> parts{};  // the longest canonical decomposition
  const auto count = utf8proc_decompose_char(code, parts.data(), parts.size(), UTF8PROC_DECOMPOSE, nullptr);
  for (const int32_t part : std::span(parts).first(count)) {
    if (!is_accent(part)) append_cased(step, part, text);
  }
}

}  // namespace

void append_normalized(const BertNormalize& step, int32_t code, std::string& text) {
  if (is_among(kPlainInUnicode8, code)) {
    append_cased(step, code, text);
    return;
  }
  if (step.clean && is_dropped(code)) return;
  if (step.clean && Character{.code = code}.is_space()) code = ' ';
  const bool stands_alone = step.isolate_ideographs && is_among(kIdeographs, code);
  if (stands_alone) text += ' ';
  (step.strip_accents ? append_without_accents : append_cased)(step, code, text);
  if (stands_alone) text += ' ';
}

}  // namespace sluice
