#include "server/cli/options.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "engine/error.h"

namespace sluice {
namespace {

constexpr std::array<std::string_view, 3> kCommands = {"serve", "bench", "perplexity"};

constexpr std::string_view kUsage =
    R"(sluice [serve] -m PATH [flags]         serve a model over HTTP
sluice bench -m PATH [flags]           measure prompt and decode speed
sluice perplexity -m PATH -f TEXT      measure how well a model predicts a text
)";

constexpr std::string_view kRules = R"(A value is the next argument, never `--flag=value`.
In a long name, `_` reads as `-`.
A flag overrides its variable, and an empty variable counts as unset, save those for API keys.
A switch's variable takes `1`, `true`, `on`, `enabled`, or `0`, `false`, `off`, `disabled`.
Where a switch has a `--no-` form, setting `LLAMA_ARG_NO_X` to anything turns it off.
)";

}  // namespace

Options parse_options(std::span<const std::string_view> arguments, const Environment& environment) {
  Options options;
  for (const std::string_view command : kCommands) {
    if (arguments.empty() || arguments.front() != command) continue;
    options.command = command;
    arguments = arguments.subspan(1);
    break;
  }
  std::ranges::move(parse_flags(flag_table(options), options.command, arguments, environment),
                    std::back_inserter(options.ignored));
  if (options.help || options.help_markdown || options.version) return options;
  if (options.bench.compared.size() > 2) throw InputError("--compare takes one file or two");
  if (options.bench.only_compares()) return options;

  if (options.source.path.empty() && options.source.hub.model.empty()) {
    throw InputError("no model given: pass -m PATH or -hf OWNER/REPO; see sluice --help");
  }
  options.source.memory.context_tokens = options.serving.context_tokens;
  if (options.command == "perplexity") {
    if (options.perplexity.text_file.empty()) throw InputError("no text given: pass -f FILE");
    if (options.serving.context_tokens > 0) options.perplexity.context = options.serving.context_tokens;
  }
  return options;
}

std::string help_text(std::string_view command) {
  Options defaults;
  return fmt::format("{}\n{}{}", kUsage, kRules, flags_as_text(flag_table(defaults), command));
}

std::string help_markdown() {
  Options defaults;
  return fmt::format(
      "# Flags\n\n<!-- Written by `sluice --help-markdown > docs/flags.md`. -->\n\n```\n{}```\n\n"
      "Names and variables are llama-server's, and so are the rules for reading them.\n{}{}",
      kUsage, kRules, flags_as_markdown(flag_table(defaults)));
}

}  // namespace sluice
