// Wording shared by the errors about files. Each stays one short line, whatever the file holds.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "engine/error.h"

namespace sluice {

// A name or value from a file, in quotes, escaped and cut short.
inline std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 100;
  return fmt::format("{:?}{}", text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
}

inline InputError unreadable(const std::filesystem::path& path, int error_number) {
  return InputError("cannot read {}: {}", path.string(), std::generic_category().message(error_number));
}

// Returns `read()`, with the file's name put before any InputError.
template <typename Read>
auto naming_file(const std::filesystem::path& path, Read read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw InputError("{}: {}", path.string(), error.what());
  }
}

}  // namespace sluice
