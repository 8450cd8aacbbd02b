// Prompts and errors in forms that are easy to compare.
#pragma once

#include "engine/error.h"
#include "engine/tokenizer/prompt_text.h"
#include "tests/unit/support/catch.h"

namespace sluice {

// The text, with its untrusted parts «like this».
inline std::string marked(const PromptText& prompt) {
  std::string out;
  size_t copied = 0;
  for (const auto& [begin, end] : prompt.untrusted) {
    if (begin < copied || end <= begin || end > prompt.text.size()) FAIL("the ranges are out of order");
    out += prompt.text.substr(copied, begin - copied) + "«" + prompt.text.substr(begin, end - begin) + "»";
    copied = end;
  }
  return out + prompt.text.substr(copied);
}

// The message of the InputError that `action` throws, or nothing.
template <typename Action>
std::string error_of(Action action) {
  try {
    action();
    return {};
  } catch (const InputError& error) {
    return error.what();
  }
}

inline bool has(const std::string& text, std::string_view part) {
  UNSCOPED_INFO(text);
  return text.find(part) != std::string::npos;
}

}  // namespace sluice
