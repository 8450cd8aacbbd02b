// A regular expression that sets off a lazy grammar. Any number of threads may search with one.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "engine/grammar/budget.h"

struct pcre2_real_code_8;

namespace sluice {

class TriggerPattern {
 public:
  // In PCRE2's syntax, over bytes. With `whole`, it must match all of the text. Throws InputError.
  TriggerPattern(std::string_view source, bool whole);

  // Where the grammar starts: at the first group that captured something, or else at the match.
  std::optional<size_t> find(std::string_view text, grammar::Budget& budget) const;

 private:
  std::shared_ptr<const pcre2_real_code_8> code_;
};

}  // namespace sluice
