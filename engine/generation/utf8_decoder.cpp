#include "engine/generation/utf8_decoder.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>

namespace sluice {
namespace {

// The length of the characters that begin with these 1 to 4 bytes, or 0 if none does. Whatever the first
// byte, the lowest or the highest continuation byte may follow it.
size_t character_length(const std::string& start) {
  for (const uint8_t filler : std::array<uint8_t, 2>{0x80, 0xBF}) {
    std::array<uint8_t, 4> bytes{filler, filler, filler, filler};
    std::ranges::copy(start, bytes.begin());
    utf8proc_int32_t code_point = 0;
    const auto length = utf8proc_iterate(bytes.data(), std::ssize(bytes), &code_point);
    if (length > 0) return static_cast<size_t>(length);
  }
  return 0;
}

}  // namespace

void Utf8Decoder::push(char byte, std::string& text) {
  if (character_length(partial_ + byte) == 0) finish(text);
  partial_ += byte;
  const size_t length = character_length(partial_);
  if (length == 0) {
    finish(text);
  } else if (length == partial_.size()) {
    text += partial_;
    partial_.clear();
  }
}

void Utf8Decoder::finish(std::string& text) {
  if (inside_character()) text += "\uFFFD";
  partial_.clear();
}

}  // namespace sluice
