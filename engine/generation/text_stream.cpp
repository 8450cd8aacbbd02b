#include "engine/generation/text_stream.h"

namespace sluice {

TextStream::Release TextStream::push(std::string_view bytes, bool last) {
  const size_t start = text_.size();
  for (const char byte : bytes) decoder_.push(byte, text_);
  if (last) decoder_.finish(text_);
  // Characters are released whole, so one byte stands for the character that is still to come.
  held_tokens_.push_back({.start = start, .end = text_.size() + (decoder_.inside_character() ? 1 : 0)});
  find_end(start);
  return release_until(last || stop_ || dedented_ ? text_.size() : text_.size() - matcher_.undecided());
}

void TextStream::find_end(size_t from) {
  for (size_t i = from; i < text_.size(); ++i) {
    matcher_.push(text_[i]);
    if (const size_t length = matcher_.matched(); length > 0) {
      stop_ = text_.substr(i + 1 - length, length);
      cut_at(i + 1 - length);
    } else if (is_dedent(text_[i])) {
      dedented_ = true;
      cut_at(i);
    }
  }
}

bool TextStream::is_dedent(char byte) {
  if (byte == ' ' || byte == '\t') {
    if (indent_) ++*indent_;
    return false;
  }
  const bool too_little = indent_ && *indent_ < least_indent_;
  indent_ = byte == '\n' ? std::optional(0) : std::nullopt;
  return too_little;
}

void TextStream::cut_at(size_t cut) {
  text_.resize(cut);
  for (Extent& token : held_tokens_) {
    if (token.start < cut) token.end = cut;  // it gave some of the text, so it is reported
  }
}

TextStream::Release TextStream::release_until(size_t end) {
  Release release{.text = text_.substr(released_, end - released_)};
  released_ = end;
  while (!held_tokens_.empty() && held_tokens_.front().end <= end) {
    held_tokens_.pop_front();
    ++release.tokens;
  }
  return release;
}

}  // namespace sluice
