// Everything that the command line and the environment can set.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backends/cpu/cpu_backend.h"
#include "server/api/call.h"
#include "server/cli/flags.h"
#include "server/http/guard.h"
#include "server/http/http_server.h"
#include "server/model_source.h"
#include "server/served_model.h"
#include "server/tools/bench.h"
#include "server/tools/perplexity.h"
#include "server/tools/quantize.h"

namespace sluice {

struct Options {
  std::string command = "serve";
  bool help = false;
  bool help_markdown = false;
  bool version = false;

  int verbosity = 3;
  std::filesystem::path log_file;
  std::vector<std::string> ignored;  // a line to log for each flag that is not obeyed as given

  CpuOptions cpu;
  ModelSource source;
  ServingOptions serving;
  ListenOptions listen;
  AccessOptions access;
  ApiOptions api;
  BenchOptions bench;
  PerplexityOptions perplexity;
  QuantizeOptions quantize;
};

// Every flag, bound to `options`.
FlagTable flag_table(Options& options);
FlagGroup sampler_flags(ServingOptions& serving);
FlagGroup context_flags(ServingOptions& serving);

// `arguments` follow the program's name. Throws InputError.
Options parse_options(std::span<const std::string_view> arguments, const Environment& environment);

std::string help_text(std::string_view command);
std::string help_markdown();

}  // namespace sluice
