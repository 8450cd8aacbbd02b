#include "engine/generation/text_stream.h"

namespace sluice {

TextStream::Release TextStream::push(std::string_view bytes, bool last) {
  const size_t start = text_.size();
  for (const char byte : bytes) decoder_.push(byte, text_);
  if (last) decoder_.finish(text_);
  // Characters are released whole, so one byte stands for the character that is still to come.
  held_tokens_.push_back({.start = start, .end = text_.size() + (decoder_.inside_character() ? 1 : 0)});
  cut_at_stop(start);
  return release_until(last || stop_ ? text_.size() : text_.size() - matcher_.undecided());
}

void TextStream::cut_at_stop(size_t from) {
  for (size_t i = from; i < text_.size(); ++i) {
    matcher_.push(text_[i]);
    if (matcher_.matched() == 0) continue;
    const size_t cut = i + 1 - matcher_.matched();
    stop_ = text_.substr(cut, matcher_.matched());
    text_.resize(cut);
    for (Extent& token : held_tokens_) {
      if (token.start < cut) token.end = cut;  // it gave some of the text, so it is reported
    }
    return;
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
