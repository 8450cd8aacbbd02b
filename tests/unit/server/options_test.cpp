#include "server/cli/options.h"

#include <map>
#include <set>

#include "server/text.h"
#include "tests/unit/support/catch.h"

namespace sluice {
namespace {

using Variables = std::map<std::string, std::string>;

Options parse(std::string_view line, const Variables& variables = {}) {
  const std::vector<std::string> words = split_list(line, " ");
  const std::vector<std::string_view> arguments(words.begin(), words.end());
  return parse_options(arguments, [&](const std::string& name) {
    return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
  });
}

std::string fault(std::string_view line, const Variables& variables = {}) {
  try {
    parse(line, variables);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST_CASE("the defaults are closed to other machines and sites") {
  const Options options = parse("-m a");
  CHECK(options.listen.host == "127.0.0.1");
  CHECK(options.listen.port == 8080);
  CHECK(options.access.cors_origins.empty());
  CHECK_FALSE(options.access.allow_unauthenticated);
}

TEST_CASE("adapters are numbered in the order of their flags, in the new spelling or the old") {
  const Options options = parse("-m a --lora b,c --lora-scaled d:e:0.5,f:2 --lora-scaled g -1 -t 2");
  std::vector<std::pair<std::string, float>> adapters;
  adapters.reserve(options.source.adapters.size());
  for (const auto& [path, scale] : options.source.adapters) adapters.emplace_back(path, scale);
  CHECK(adapters == decltype(adapters){{"b", 1}, {"c", 1}, {"d:e", 0.5}, {"f", 2}, {"g", -1}});
  CHECK(fault("-m a --lora-scaled b") == "--lora-scaled: expected PATH:SCALE, found 'b'");
}

TEST_CASE("flags are spelled as llama-server spells them") {
  const Options options = parse("-hf o/r:Q4_K_M --ctx_size 99 -n -1 -s 7 -a x,y -a z --no-slots -fa -t 2");
  CHECK(options.source.hub.model == "o/r:Q4_K_M");
  CHECK(options.serving.context_tokens == 99);
  CHECK_FALSE(options.serving.request.max_tokens);
  CHECK(options.serving.request.sampling.seed == 7U);
  CHECK(options.serving.aliases == std::vector<std::string>{"x", "y", "z"});
  CHECK_FALSE(options.api.slots_route);
  CHECK(options.cpu.threads == 2);
  CHECK(parse("-m a -fa on -ngl -1").ignored.size() == 2);
}

TEST_CASE("a flag overrides its variable") {
  const Variables variables = {{"LLAMA_ARG_PORT", "1"},
                               {"LLAMA_ARG_HOST", "::1"},
                               {"LLAMA_API_KEY", "old"},
                               {"LLAMA_ARG_HF_REPO", "o/r"},
                               {"LLAMA_ARG_THREADS", ""}};
  const Options options = parse("-m a --port 2 --api-key new", variables);
  CHECK(options.listen.port == 2);
  CHECK(options.listen.host == "::1");
  CHECK(options.access.api_keys == std::vector<std::string>{"new"});
  CHECK(options.source.hub.model.empty());
}

TEST_CASE("a switch's variable takes every spelling of on and off") {
  const auto caches = [](const Variables& variables) {
    return parse("-m a", variables).serving.request.cache_prompt;
  };
  for (const char* on : {"1", "true", "On", "enabled"}) CHECK(caches({{"LLAMA_ARG_CACHE_PROMPT", on}}));
  for (const char* off : {"0", "FALSE", "off", "disabled"})
    CHECK_FALSE(caches({{"LLAMA_ARG_CACHE_PROMPT", off}}));
  CHECK_FALSE(caches({{"LLAMA_ARG_NO_CACHE_PROMPT", "0"}}));
  CHECK(fault("-m a", {{"SLUICE_ALLOW_UNAUTHENTICATED", "maybe"}}) ==
        "SLUICE_ALLOW_UNAUTHENTICATED: expected on or off, found 'maybe'");
}

TEST_CASE("a bad command line is explained") {
  CHECK(fault("-m a --frobnicate") == "unknown flag '--frobnicate'; see sluice --help");
  CHECK(fault("-m a --api-key=secret") == "write `--api-key VALUE`, with a space in place of '='");
  CHECK(fault("-m a --port") == "--port needs a value: N");
  CHECK(fault("-m a --port 80x") == "--port: expected an integer, found '80x'");
  CHECK(fault("-m a --port 65536") == "--port: expected at most 65535, found 65536");
  CHECK(fault("-m a --temp nan") == "--temp: expected a number, found 'nan'");
  CHECK(fault("-m a --rows 1") == "--rows is a flag of `sluice bench`");
  CHECK(fault("perplexity -m a") == "no text given: pass -f FILE");
}

TEST_CASE("a feature that is not built is refused by name, unless it is left off") {
  CHECK(fault("-m a --ssl-key-file x") == "--ssl-key-file: TLS is not supported yet");
  CHECK(fault("-m a", {{"LLAMA_ARG_MMPROJ", "x"}}).starts_with("LLAMA_ARG_MMPROJ: "));
  CHECK(fault("-m a --rope-freq-base 0.0", {{"LLAMA_ARG_EMBEDDINGS", "0"}}) == "accepted");
}

TEST_CASE("the tools have flags of their own") {
  CHECK(parse("bench -m a --rows 1,4,16").bench.rows == std::vector{1, 4, 16});
  CHECK(parse("perplexity -m a -f text").perplexity.context == 512);
  CHECK(parse("perplexity -m a -f text -c 64").perplexity.context == 64);
}

TEST_CASE("no name or variable is declared twice") {
  Options options;
  std::set<std::string> seen;
  for (const FlagGroup& group : flag_table(options)) {
    for (const Flag& flag : group.flags) {
      for (const std::string& name : split_list(fmt::format("{} {}", flag.names, flag.variable), " /")) {
        INFO(name);
        CHECK(seen.insert(name).second);
      }
    }
  }
}

}  // namespace
}  // namespace sluice
