// A regular expression, compiled to machine code by PCRE2. Any number of threads may search with one.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "engine/tokenizer/prompt_text.h"

struct pcre2_real_code_8;

namespace sluice {

class Pattern {
 public:
  // In Oniguruma's syntax. Throws InputError if it does not compile.
  explicit Pattern(std::string_view source);

  // The first match at or after byte `from`. The text must be valid UTF-8: checking it here, once a match,
  // would take quadratic time.
  std::optional<ByteRange> find(std::string_view text, size_t from = 0) const;

 private:
  std::shared_ptr<const pcre2_real_code_8> code_;
};

}  // namespace sluice
