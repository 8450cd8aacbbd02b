// Jinja, as transformers sets it up for chat templates. This is the way in to the folder.
// A Template never changes once built, so any number of threads may render it.
#pragma once

#include <memory>
#include <string_view>

#include "server/jinja/value.h"

namespace sluice::jinja {

struct Program;

class Template {
 public:
  // Throws InputError, naming the line.
  explicit Template(std::string_view source);

  // The variables serve one rendering: the template may change them, and what it changed is then emptied.
  // Throws InputError: with the template's own message if it calls `raise_exception`, else naming the line.
  [[nodiscard]] PromptText render(const Dict& variables, int64_t steps = kMaxSteps) const;

 private:
  std::shared_ptr<const Program> program_;
};

}  // namespace sluice::jinja
