// A checkpoint in one GGUF file, or split over several of which the first has the metadata.
#include <vector>

#include "engine/files/faults.h"
#include "engine/files/gguf.h"
#include "engine/files/gguf_config.h"
#include "engine/files/mapped_checkpoint.h"
#include "engine/tokenizer/load.h"

namespace sluice {
namespace {

constexpr std::string_view kTensorCount = "split.tensors.count";  // in all the parts

std::string part_suffix(int number, int count) { return fmt::format("-{:05}-of-{:05}.gguf", number, count); }

std::vector<std::filesystem::path> later_parts(const GgufFile& first, const std::string& path) {
  const int count = first.find<int>("split.count").value_or(1);
  if (count <= 1) return {};
  const std::string suffix = part_suffix(1, count);
  if (first.get<int>("split.no") != 0 || !path.ends_with(suffix)) {
    throw InputError("the model is split in {} files; name the first, which must end in {}", count, suffix);
  }
  std::vector<std::filesystem::path> paths;
  for (int number = 2; number <= count; ++number) {
    paths.emplace_back(path.substr(0, path.size() - suffix.size()) + part_suffix(number, count));
    if (!std::filesystem::exists(paths.back())) throw InputError("{} is missing", paths.back().string());
  }
  return paths;
}

// A file of the right name may be a copy of another part, or be left from another split of the model.
void check_part(const GgufFile& part, int index, const GgufFile& first) {
  const int number = part.get<int>("split.no");
  const int count = part.get<int>("split.count");
  if (number != index || count != first.get<int>("split.count"))
    throw InputError("the file is really part {} of {}", number + int64_t{1}, count);
  if (part.find<int>(kTensorCount) != first.find<int>(kTensorCount))
    throw InputError("the file is part of another model than the first, with another number of tensors");
}

class GgufCheckpoint final : public MappedCheckpoint {
 public:
  explicit GgufCheckpoint(const std::filesystem::path& path) : MappedCheckpoint(path, Naming::gguf) {
    NamedTensors tensors = files_.emplace_back(path).tensors();
    for (const auto& part_path : naming_file(path, [&] { return later_parts(metadata(), path); })) {
      const GgufFile& part = files_.emplace_back(part_path);
      naming_file(part_path, [&] {
        check_part(part, static_cast<int>(files_.size()) - 1, metadata());
        for (const auto& [name, tensor] : part.tensors()) add_tensor(tensors, name, tensor);
      });
    }
    ModelConfig config = naming_file(path, [&] {
      // A lost output head would otherwise pass for a tied one.
      const std::optional<int> expected =
          files_.size() > 1 ? metadata().find<int>(kTensorCount) : std::nullopt;
      if (expected && *expected != std::ssize(tensors))
        throw InputError("the parts hold {} tensors of {}, so they are not of one split", tensors.size(),
                         *expected);
      return read_gguf_config(metadata(), tensors);
    });
    adopt(std::move(config), std::move(tensors));
  }

  void release(std::span<const std::byte> bytes) const override {
    for (const GgufFile& file : files_) file.mapping().release(bytes);
  }

  ChatTemplateSources chat_templates() const override {
    const auto source = [&](std::string_view key) {
      return naming_file(path(),
                         [&] { return std::string(metadata().find<std::string_view>(key).value_or("")); });
    };
    return {.standard = source("tokenizer.chat_template"),
            .tool_use = source("tokenizer.chat_template.tool_use"),
            .rerank = source("tokenizer.chat_template.rerank")};
  }

 private:
  const GgufFile& metadata() const { return files_.front(); }

  Tokenizer read_tokenizer() const override {
    return naming_file(path(), [&] { return sluice::load_tokenizer(metadata()); });
  }

  SamplingDefaults read_sampling_defaults() const override {
    return naming_file(path(), [&file = metadata()] {
      const auto order = file.find<std::string_view>("general.sampling.sequence").value_or("");
      return SamplingDefaults{
          .temperature = file.find<float>("general.sampling.temp"),
          .top_k = file.find<int>("general.sampling.top_k"),
          .top_p = file.find<float>("general.sampling.top_p"),
          .min_p = file.find<float>("general.sampling.min_p"),
          .repeat_penalty = file.find<float>("general.sampling.penalty_repeat"),
          .repeat_last_n = file.find<int>("general.sampling.penalty_last_n"),
          .xtc_probability = file.find<float>("general.sampling.xtc_probability"),
          .xtc_threshold = file.find<float>("general.sampling.xtc_threshold"),
          .mirostat = file.find<int>("general.sampling.mirostat"),
          .mirostat_tau = file.find<float>("general.sampling.mirostat_tau"),
          .mirostat_eta = file.find<float>("general.sampling.mirostat_eta"),
          .order = order.empty() ? std::nullopt : std::optional(samplers_listed(order)),
          .suppressed =
              file.find<std::vector<int>>("tokenizer.ggml.suppress_tokens").value_or(std::vector<int>())};
    });
  }

  std::vector<GgufFile> files_;
};

}  // namespace

std::vector<std::filesystem::path> gguf_weight_files(const std::filesystem::path& file) {
  std::vector<std::filesystem::path> paths = later_parts(GgufFile(file), file);
  paths.insert(paths.begin(), file);
  return paths;
}

std::unique_ptr<Checkpoint> open_gguf_checkpoint(const std::filesystem::path& file) {
  return std::make_unique<GgufCheckpoint>(file);
}

}  // namespace sluice
