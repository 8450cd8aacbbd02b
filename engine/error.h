// A fault in what the user gave us: a file, a flag or a request. The message is one line that names
// the cause, fit to show as it is. Any other exception is a fault of ours or of the machine.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace sluice {

class InputError : public std::runtime_error {
 public:
  template <typename... Args>
  explicit InputError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

}  // namespace sluice
