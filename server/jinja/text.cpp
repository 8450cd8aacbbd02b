#include "server/jinja/text.h"

#include <algorithm>

#include "server/jinja/limits.h"

namespace sluice::jinja {
namespace {

void distrust(PromptText& target, ByteRange range) {
  if (range.begin == range.end) return;
  if (!target.untrusted.empty() && target.untrusted.back().end == range.begin) {
    target.untrusted.back().end = range.end;
  } else {
    target.untrusted.push_back(range);
  }
}

void write(PromptText& target, std::string_view bytes, Origin origin) {
  Budget::spend_bytes(bytes.size());
  if (origin == Origin::untrusted) distrust(target, {target.text.size(), target.text.size() + bytes.size()});
  target.text.append(bytes);
}

}  // namespace

Text::Text(std::string_view bytes, Origin origin) {
  if (bytes.empty()) return;
  check_text_size(bytes.size());
  Budget::spend(kStepsPerAllocation);
  buffer_ = std::make_shared<Buffer>();
  write(*buffer_, bytes, origin);
  size_ = bytes.size();
}

Text Text::slice(size_t begin, size_t end) const {
  end = std::min(end, size());
  begin = std::min(begin, end);
  Text part = *this;
  part.begin_ += begin;
  part.size_ = end - begin;
  return part;
}

// The first of the buffer's untrusted ranges that ends after this window begins.
size_t Text::first_range() const {
  const auto& ranges = buffer_->untrusted;
  return std::ranges::upper_bound(ranges, size_t{begin_}, {}, &ByteRange::end) - ranges.begin();
}

Origin Text::origin() const {
  if (empty()) return Origin::trusted;
  const size_t first = first_range();
  const bool overlaps = first < buffer_->untrusted.size() && buffer_->untrusted[first].begin < end();
  return overlaps ? Origin::untrusted : Origin::trusted;
}

// The target may be this text's own buffer, so the ranges are read by index.
void Text::copy_to(PromptText& target) const {
  if (empty()) return;
  const size_t base = target.text.size();
  write(target, view(), Origin::trusted);
  const auto& ranges = buffer_->untrusted;
  for (size_t i = first_range(); i < ranges.size() && ranges[i].begin < end(); ++i) {
    Budget::spend(1);
    distrust(target, {base + std::max<size_t>(ranges[i].begin, begin_) - begin_,
                      base + std::min(ranges[i].end, end()) - begin_});
  }
}

PromptText Text::to_prompt() const {
  PromptText prompt;
  copy_to(prompt);
  return prompt;
}

Text Text::as_markup(bool markup) const {
  Text marked = *this;
  marked.markup_ = markup;
  return marked;
}

// The same text, at the end of a buffer that can take that many more bytes without moving.
Text Text::with_room_for(size_t bytes) const {
  check_text_size(size() + bytes);
  if (buffer_ && buffer_->growable && end() == buffer_->text.size() &&
      end() + bytes <= buffer_->text.capacity()) {
    return as_markup(false);
  }
  Budget::spend(kStepsPerAllocation);
  Text moved;
  moved.buffer_ = std::make_shared<Buffer>();
  moved.buffer_->growable = true;
  moved.buffer_->text.reserve(2 * (size() + bytes) + 2 * kBytesPerStep);
  copy_to(*moved.buffer_);
  moved.size_ = size_;
  return moved;
}

Text& Text::append(const Text& other) {
  if (empty()) return *this = other.as_markup(false);
  if (other.empty()) return *this = as_markup(false);
  Text longer = with_room_for(other.size());
  other.copy_to(*longer.buffer_);
  longer.size_ += other.size_;
  return *this = std::move(longer);
}

Text& Text::append(std::string_view bytes, Origin origin) {
  Text longer = with_room_for(bytes.size());
  write(*longer.buffer_, bytes, origin);
  longer.size_ += bytes.size();
  return *this = std::move(longer);
}

}  // namespace sluice::jinja
