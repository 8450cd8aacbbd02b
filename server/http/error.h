// Why a request was not served, in terms that each dialect turns into its own error body.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace sluice {

class HttpError : public std::runtime_error {
 public:
  HttpError(int status, const std::string& message, std::string code = "", std::string field = "")
      : std::runtime_error(message), status(status), code(std::move(code)), field(std::move(field)) {}

  int status;
  std::string code;   // a stable name for the cause, as OpenAI spells it; may be empty
  std::string field;  // the part of the body at fault, such as "messages[1].role"; may be empty

  // Set only when the prompt does not fit in the context.
  int prompt_tokens = 0;
  int context_tokens = 0;
};

}  // namespace sluice
