#include "server/jinja/template.h"

#include "server/jinja/interpreter.h"
#include "server/jinja/parser.h"

namespace sluice::jinja {

Template::Template(std::string_view source) try : program_(std::make_shared<const Program>(parse(source))) {
} catch (const InputError& error) {
  throw InputError("the chat template is invalid: {}", error.what());
}

PromptText Template::render(const Dict& variables, int64_t steps) const {
  const CycleBreaker cycle_breaker;
  const Budget budget(steps);
  Interpreter interpreter(*program_);
  try {
    return interpreter.run(variables).to_prompt();
  } catch (const Refusal&) {
    throw;
  } catch (const InputError& error) {
    throw InputError("the chat template failed: line {}: {}", interpreter.line(), error.what());
  }
}

}  // namespace sluice::jinja
