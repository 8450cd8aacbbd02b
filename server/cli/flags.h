// A table of flags, read by llama-server's rules, and the help that the same table gives.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

// What a flag does with its value. A switch is given "on" or "off".
struct Setter {
  std::function<void(std::string_view)> set{};  // throws InputError; empty for a flag that is ignored
  std::string initial{};                        // the default, for the help
};

struct Flag {
  std::string_view names;     // "-m --model"; those that turn a switch off follow a slash
  std::string_view value;     // "PATH"; in brackets if it may be left out; empty for a switch
  std::string_view variable;  // of the environment; "_MODEL" is short for "LLAMA_ARG_MODEL"
  std::string_view help;      // for an ignored flag, why it is not needed
  Setter setter{};
};

struct FlagGroup {
  std::string_view title;
  std::string_view command;  // the one command that takes these flags; empty for all
  std::vector<Flag> flags;
};

using FlagTable = std::vector<FlagGroup>;
using Environment = std::function<std::optional<std::string>(const std::string& name)>;

// Applies the variables of the flags that are not among `arguments`, then `arguments` in order.
// Returns a line for each ignored flag. Throws InputError, naming the flag or variable.
std::vector<std::string> parse_flags(const FlagTable& table, std::string_view command,
                                     std::span<const std::string_view> arguments,
                                     const Environment& environment);

std::string flags_as_text(const FlagTable& table, std::string_view command);
std::string flags_as_markdown(const FlagTable& table);

}  // namespace sluice
