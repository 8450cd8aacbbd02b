#include "server/cli/flags.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "engine/error.h"
#include "server/cli/setters.h"
#include "server/text.h"

namespace sluice {
namespace {

constexpr std::string_view kVariablePrefix = "LLAMA_ARG";

// One use of a flag, on the command line or in the environment.
struct Setting {
  const Flag* flag = nullptr;
  std::string name;  // as the user wrote it
  std::string value;
};

bool applies(const FlagGroup& group, std::string_view command) {
  return group.command.empty() || group.command == command;
}

std::vector<std::string> all_names(const Flag& flag) { return split_list(flag.names, " /"); }

std::vector<std::string> negations(const Flag& flag) {
  return split_list(flag.names.substr(std::min(flag.names.find('/'), flag.names.size())), " /");
}

bool contains(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

std::string variable_of(const Flag& flag) {
  return fmt::format("{}{}", flag.variable.starts_with('_') ? kVariablePrefix : "", flag.variable);
}

const Flag& find_flag(const FlagTable& table, std::string_view command, std::string_view name) {
  for (const FlagGroup& group : table) {
    for (const Flag& flag : group.flags) {
      if (!contains(all_names(flag), name)) continue;
      if (!applies(group, command)) throw InputError("{} is a flag of `sluice {}`", name, group.command);
      return flag;
    }
  }
  if (const size_t equals = name.find('='); name.starts_with('-') && equals != std::string_view::npos) {
    throw InputError("write `{} VALUE`, with a space in place of '='", name.substr(0, equals));
  }
  throw InputError("unknown {} '{}'; see sluice --help", name.starts_with('-') ? "flag" : "argument", name);
}

std::vector<Setting> read_arguments(const FlagTable& table, std::string_view command,
                                    std::span<const std::string_view> arguments) {
  std::vector<Setting> settings;
  for (size_t i = 0; i < arguments.size(); ++i) {
    std::string name(arguments[i]);
    if (name.starts_with("--")) std::ranges::replace(name, '_', '-');
    const Flag& flag = find_flag(table, command, name);
    const bool last = i + 1 == arguments.size();
    const bool left_out = flag.value.starts_with('[') && (last || arguments[i + 1].starts_with('-'));
    if (flag.value.empty() || left_out) {
      settings.push_back({&flag, name, contains(negations(flag), name) ? "off" : "on"});
    } else if (last) {
      throw InputError("{} needs a value: {}", name, flag.value);
    } else {
      settings.push_back({&flag, name, std::string(arguments[++i])});
      // llama-server once took a scale as an argument of its own.
      if (flag.value.starts_with("PATH:SCALE") && i + 1 < arguments.size() &&
          as_number<float>(arguments[i + 1])) {
        settings.back().value += fmt::format(":{}", arguments[++i]);
      }
    }
  }
  return settings;
}

std::optional<Setting> read_variable(const Flag& flag, const Environment& environment) {
  if (flag.variable.empty()) return std::nullopt;
  if (!negations(flag).empty()) {
    const std::string negated = fmt::format("{}_NO{}", kVariablePrefix, flag.variable);
    if (environment(negated)) return Setting{&flag, negated, "off"};
  }
  const std::string name = variable_of(flag);
  const std::optional<std::string> value = environment(name);
  // Compose files leave unused variables empty. A key that failed to expand must not open the server.
  const bool is_key = name.find("API_KEY") != std::string::npos;
  if (!value || (value->empty() && !is_key)) return std::nullopt;
  return Setting{&flag, name, *value};
}

std::string usage_of(const Flag& flag) {
  return fmt::format("{}{}{}", fmt::join(all_names(flag), ", "), flag.value.empty() ? "" : " ", flag.value);
}

std::string as_code(std::string_view text) {
  std::string escaped;
  for (const char letter : text) escaped += letter == '|' ? "\\|" : std::string(1, letter);
  return text.empty() ? "" : "`" + escaped + "`";
}

}  // namespace

std::vector<std::string> parse_flags(const FlagTable& table, std::string_view command,
                                     std::span<const std::string_view> arguments,
                                     const Environment& environment) {
  const std::vector<Setting> given = read_arguments(table, command, arguments);
  std::vector<Setting> settings;
  for (const FlagGroup& group : table) {
    if (!applies(group, command)) continue;
    for (const Flag& flag : group.flags) {
      if (std::ranges::find(given, &flag, &Setting::flag) != given.end()) continue;
      if (auto setting = read_variable(flag, environment)) settings.push_back(std::move(*setting));
    }
  }
  settings.insert(settings.end(), given.begin(), given.end());

  std::vector<std::string> ignored;
  for (const auto& [flag, name, value] : settings) {
    if (!flag->setter.set) {
      ignored.push_back(fmt::format("ignoring {}: {}", name, flag->help));
      continue;
    }
    try {
      flag->setter.set(value);
    } catch (const InputError& error) {
      throw InputError("{}: {}", name, error.what());
    }
  }
  return ignored;
}

std::string flags_as_text(const FlagTable& table, std::string_view command) {
  constexpr size_t kUsageWidth = 34;
  std::string text;
  for (const FlagGroup& group : table) {
    if (!applies(group, command)) continue;
    text += fmt::format("\n{}:\n", group.title);
    for (const Flag& flag : group.flags) {
      std::string usage = usage_of(flag);
      if (usage.size() > kUsageWidth) usage += "\n  " + std::string(kUsageWidth, ' ');
      text += fmt::format("  {:{}}  {}", usage, kUsageWidth, flag.help);
      if (!flag.setter.initial.empty()) text += fmt::format(" (default: {})", flag.setter.initial);
      if (!flag.variable.empty()) text += fmt::format(" [{}]", variable_of(flag));
      text += '\n';
    }
  }
  return text;
}

std::string flags_as_markdown(const FlagTable& table) {
  std::string text;
  for (const FlagGroup& group : table) {
    text +=
        fmt::format("\n## {}\n\n| Flag | Variable | Default | Meaning |\n|---|---|---|---|\n", group.title);
    for (const Flag& flag : group.flags) {
      text += fmt::format("| {} | {} | {} | {} |\n", as_code(usage_of(flag)), as_code(variable_of(flag)),
                          as_code(flag.setter.initial), flag.help);
    }
  }
  return text;
}

}  // namespace sluice
