#include "server/cli/commands.h"

#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>

#include "engine/disk/disk_cache.h"
#include "engine/error.h"
#include "server/api/router.h"
#include "server/cli/stop_signal.h"

namespace sluice {
namespace {

void start_log(const Options& options) {
  constexpr std::array kLevels = {spdlog::level::off, spdlog::level::err, spdlog::level::warn,
                                  spdlog::level::info, spdlog::level::debug};
  const auto logger = spdlog::stderr_color_mt("sluice");
  if (!options.log_file.empty()) {
    logger->sinks().push_back(std::make_shared<spdlog::sinks::basic_file_sink_mt>(options.log_file.string()));
  }
  logger->set_pattern("%Y-%m-%d %T.%e %^%l%$ %v");
  logger->set_level(kLevels[std::min<size_t>(options.verbosity, kLevels.size() - 1)]);
  logger->flush_on(spdlog::level::debug);
  spdlog::set_default_logger(logger);
  for (const std::string& line : options.ignored) spdlog::warn("{}", line);
}

void serve(Options& options) {
  if (options.listen.host.ends_with(".sock")) throw InputError("--host: Unix sockets are not supported yet");
  watch_stop_signals(options.serving.cache_folder.empty() ? std::chrono::seconds(0) : DiskCache::kLastFlush);
  options.source.hub.interrupted = stop_requested;

  // The server is declared last so that its connections end before anything that they use.
  Router router(Guard(options.listen.host, options.access), options.api);
  const std::unique_ptr<Backend> backend = make_cpu_backend(options.cpu);
  std::optional<ServedModel> model;
  const HttpServer server(options.listen, router);

  try {
    model.emplace(options.source, options.serving, *backend);
  } catch (const DownloadInterrupted& interruption) {
    spdlog::info("{}", interruption.what());
    return;
  }
  router.serve(*model);
  spdlog::info("{}", model->summary());
  spdlog::info("listening on {} with {}", server.url(), backend->description());

  wait_for_stop();
  spdlog::info("stopping");
  model->shut_down();
}

void run_tool(const Options& options) {
  const std::unique_ptr<Backend> backend = make_cpu_backend(options.cpu);
  const LoadedWeights weights = load_weights(options.source, *backend);
  if (!weights.checkpoint->config().generates)
    throw InputError("'{}' needs a model that generates, and this one has no output head", options.command);
  if (options.command == "bench") {
    run_bench(weights, *backend, options.bench);
  } else {
    run_perplexity(*weights.checkpoint, *weights.model, *backend, options.perplexity);
  }
}

}  // namespace

void run_command(Options options) {
  if (options.help) return fmt::print("{}", help_text(options.command));
  if (options.help_markdown) return fmt::print("{}", help_markdown());
  if (options.version) return fmt::print("sluice {}\n", SLUICE_VERSION);
  if (options.bench.only_compares()) return compare_saved_runs(options.bench);

  start_log(options);
  if (options.command == "serve") return serve(options);
  if (options.command == "quantize") return run_quantize(options.source, options.quantize);
  run_tool(options);
}

}  // namespace sluice
