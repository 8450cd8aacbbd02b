// The template language's string: UTF-8 in which every byte remembers its origin.
//
// A Text is a window on a shared buffer, so copies and substrings cost nothing. Bytes in a buffer never
// change or move. Appending to a window that ends where its buffer does fills the spare room in place,
// which keeps `out = out + piece` linear. A Text straight from its constructor has no spare room, so
// threads may share it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "engine/tokenizer/prompt_text.h"

namespace sluice::jinja {

enum class Origin : uint8_t { trusted, untrusted };

class Text {
 public:
  Text() = default;
  explicit Text(std::string_view bytes, Origin origin = Origin::trusted);

  [[nodiscard]] std::string_view view() const {
    return buffer_ ? std::string_view(buffer_->text.data() + begin_, size_) : std::string_view("");
  }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  // Bytes [begin, end), cut short at the end of the text.
  [[nodiscard]] Text slice(size_t begin, size_t end = std::string_view::npos) const;

  // Untrusted if any byte is.
  [[nodiscard]] Origin origin() const;
  [[nodiscard]] PromptText to_prompt() const;

  // Marked by the `safe` filter, as Python's Markup is. Slices keep the mark; appending drops it.
  [[nodiscard]] bool is_markup() const { return markup_; }
  [[nodiscard]] Text as_markup(bool markup = true) const;

  Text& append(const Text& other);
  Text& append(std::string_view bytes, Origin origin = Origin::trusted);

 private:
  struct Buffer : PromptText {
    bool growable = false;
  };

  [[nodiscard]] size_t end() const { return begin_ + size_; }
  [[nodiscard]] size_t first_range() const;
  void copy_to(PromptText& target) const;
  [[nodiscard]] Text with_room_for(size_t bytes) const;

  std::shared_ptr<Buffer> buffer_;
  uint32_t begin_ = 0;
  uint32_t size_ : 31 = 0;
  uint32_t markup_ : 1 = 0;
};

}  // namespace sluice::jinja
