#include "server/tools/quantize.h"

#include <spdlog/spdlog.h>

#include <cstdio>

#include "engine/error.h"
#include "engine/files/mapped_checkpoint.h"
#include "engine/tokenizer/tokenizer.h"
#include "server/conversion_file.h"
#include "server/hub/progress.h"
#include "server/text.h"

namespace sluice {
namespace {

namespace fs = std::filesystem;

void check_output_name(const fs::path& output) {
  if (lower_case(output.extension().string()) != ".gguf" ||
      (fs::exists(output) && !fs::is_regular_file(output)))
    throw InputError("the output must be a file whose name ends in .gguf, not '{}'", output.string());
}

void check_apart(const fs::path& output, const fs::path& source) {
  for (const fs::path& input : weight_files(source)) {
    for (const fs::path& written : {output, UnfinishedFile::path_for(output)}) {
      if (fs::exists(written) && fs::equivalent(written, input))
        throw InputError("{} holds the model's own weights; name another output", written.string());
    }
  }
}

void check_precision(const Checkpoint& checkpoint, const Recipe& recipe, bool allow_requantize) {
  const FormatInfo& stored = format_info(checkpoint.description().main_format);
  if (stored.block_weights == 1) return;
  if (!allow_requantize) {
    throw InputError(
        "the model is already quantised, to {}, and rounding it again would add a second error: start "
        "from the full-precision model, or pass --allow-requantize",
        stored.name);
  }
  spdlog::warn("rounding {} weights again, to {}: the errors shown add to those of the first rounding",
               stored.name, recipe.name);
}

}  // namespace

void run_quantize(const ModelSource& source, const QuantizeOptions& options) {
  const Recipe& recipe = *source.quantize;
  check_output_name(options.output);
  const fs::path path = source.hub.model.empty() ? source.path : fetch_model(source.hub);
  const std::unique_ptr<Checkpoint> checkpoint = open_checkpoint(path);
  check_apart(options.output, path);
  check_precision(*checkpoint, recipe, options.allow_requantize);
  checkpoint->load_tokenizer();  // for its checks

  const std::string name =
      source.hub.model.empty() ? fs::canonical(path).filename().string() : source.hub.model;
  const Conversion conversion =
      Conversion::of_model(*checkpoint, recipe, describe_model(*checkpoint, path, name, recipe));
  const uint64_t bytes = conversion.layout().bytes();
  UnfinishedFile unfinished(options.output, bytes);

  constexpr std::string_view kRow = "{:<28}{:>16}  {:<8}{:<8}{:>7}\n";
  const auto percent = [](const RoundingError& error) {
    return fmt::format("{:.2f}%", 100 * error.relative());
  };
  fmt::print(kRow, "tensor", "shape", "from", "to", "error");
  RoundingError total;
  const auto report = [&](const PlannedTensor& tensor, const RoundingError& error) {
    if (tensor.source.rows == 1) return;
    total += error;
    fmt::print(kRow, tensor.name(), fmt::format("{} x {}", tensor.source.rows, tensor.source.columns),
               format_info(tensor.source.format).name, format_info(tensor.format).name, percent(error));
  };
  write_conversion(conversion, recipe, source.threads, unfinished.file(), report);
  unfinished.finish();
  fmt::print("wrote {}: {}, {:.2f} bits a weight, error {}\n", one_line(options.output.string()),
             hub::format_bytes(bytes),
             8.0 * static_cast<double>(bytes) / static_cast<double>(checkpoint->description().parameters),
             percent(total));
}

}  // namespace sluice
