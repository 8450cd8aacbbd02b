#include "server/cli/options.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "engine/error.h"

namespace sluice {
namespace {

constexpr std::array<std::string_view, 4> kCommands = {"serve", "bench", "perplexity", "quantize"};

constexpr std::string_view kUsage =
    R"(sluice [serve] -m PATH [flags]         serve a model over HTTP
sluice bench -m PATH [flags]           measure prompt and decode speed
sluice perplexity -m PATH -f TEXT      measure how well a model predicts a text
sluice quantize PATH OUT.gguf TYPE     write a model as a quantised GGUF file
)";

constexpr std::string_view kRules = R"(A value is the next argument, never `--flag=value`.
In a long name, `_` reads as `-`.
A flag overrides its variable, and an empty variable counts as unset, save those for API keys.
A switch's variable takes `1`, `true`, `on`, `enabled`, or `0`, `false`, `off`, `disabled`.
Where a switch has a `--no-` form, setting `LLAMA_ARG_NO_X` to anything turns it off.
)";

// `sluice quantize` takes its first three flags' values bare too, in llama-quantize's order. They come first,
// or, as there, all three come last.
std::vector<std::string_view> with_quantize_flags(std::span<const std::string_view> given) {
  constexpr std::array<std::string_view, 3> kFlags = {"--model", "--output", "--type"};
  const auto is_flag = [](std::string_view word) { return word.starts_with('-'); };
  std::vector<std::string_view> words(given.begin(), given.end());
  if (words.size() > kFlags.size() && is_flag(words.front()) &&
      std::ranges::none_of(given.last(kFlags.size()), is_flag))
    std::ranges::rotate(words, words.end() - std::ssize(kFlags));

  std::span<const std::string_view> arguments = words;
  std::vector<std::string_view> named;
  for (const std::string_view flag : kFlags) {
    if (arguments.empty() || is_flag(arguments.front())) break;
    named.insert(named.end(), {flag, arguments.front()});
    arguments = arguments.subspan(1);
  }
  named.insert(named.end(), arguments.begin(), arguments.end());
  return named;
}

}  // namespace

Options parse_options(std::span<const std::string_view> arguments, const Environment& environment) {
  Options options;
  for (const std::string_view command : kCommands) {
    if (arguments.empty() || arguments.front() != command) continue;
    options.command = command;
    arguments = arguments.subspan(1);
    break;
  }
  std::vector<std::string_view> named;
  if (options.command == "quantize") arguments = named = with_quantize_flags(arguments);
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
  options.source.threads = options.cpu.threads;
  if (options.command == "quantize") {
    if (options.quantize.output.empty()) throw InputError("no output given: pass -o FILE.gguf");
    if (options.source.quantize == nullptr) throw InputError("no type given: pass --type Q4_K_M, or another");
    if (!options.source.adapters.empty()) throw InputError("adapters cannot be merged into the output");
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
