// Makes valid UTF-8 of bytes that arrive one at a time. As Unicode recommends, each longest run that
// began a character and did not finish it becomes one U+FFFD, and so does each other bad byte.
#pragma once

#include <string>

namespace sluice {

class Utf8Decoder {
 public:
  // Each appends the characters that it completes to `text`.
  void push(char byte, std::string& text);
  void finish(std::string& text);

  bool inside_character() const { return !partial_.empty(); }

 private:
  std::string partial_;
};

}  // namespace sluice
