#include <cstdio>
#include <cstdlib>
#include <exception>

#include "server/cli/commands.h"
#include "server/text.h"

namespace {

std::optional<std::string> read_environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

}  // namespace

int main(int count, char** values) {
  try {
    const std::vector<std::string_view> arguments(values + 1, values + count);
    sluice::run_command(sluice::parse_options(arguments, read_environment));
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "sluice: %s\n", sluice::one_line(error.what()).c_str());
    return EXIT_FAILURE;
  }
}
