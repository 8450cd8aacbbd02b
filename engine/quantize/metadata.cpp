#include "engine/quantize/metadata.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "engine/files/config_rules.h"
#include "engine/files/faults.h"
#include "engine/files/folder_config.h"
#include "engine/files/gguf.h"
#include "engine/files/gguf_config.h"
#include "engine/files/json_file.h"
#include "engine/files/mapped_checkpoint.h"
#include "engine/tokenizer/load.h"

namespace sluice {
namespace {

namespace fs = std::filesystem;

// These say how the source was stored, and not what it is.
bool is_about_storage(std::string_view key) {
  return key.starts_with("split.") || key.starts_with("quantize.") || key == "general.alignment" ||
         key == "general.file_type" || key == "general.quantization_version";
}

Metadata copy_gguf(const fs::path& path) {
  Metadata metadata;
  for (const fs::path& part : gguf_weight_files(path)) {
    const GgufFile file(part);
    for (const auto& [key, stored] : file.values()) {
      if (part == path && !is_about_storage(key)) metadata.writer.copy(key, stored);
    }
    if (const auto found = file.tensors().find(kRopeDivisorsName); found != file.tensors().end()) {
      metadata.rope_divisors.resize(found->second.columns);
      dequantize_row(found->second, 0, metadata.rope_divisors.data());
    }
  }
  return metadata;
}

class FolderDescriber {
 public:
  FolderDescriber(const Checkpoint& checkpoint, const fs::path& folder)
      : checkpoint_(checkpoint),
        config_(checkpoint.config()),
        folder_(folder),
        json_(read_json_file(folder / "config.json")) {}

  Metadata describe(const std::string& name) {
    writer_.set("general.architecture", config_.architecture);
    writer_.set("general.type", std::string("model"));
    writer_.set("general.name", name);
    describe_shape();
    std::vector<float> rope_divisors;
    if (config_.is_encoder()) {
      describe_encoder();
    } else {
      describe_attention();
      rope_divisors = describe_rope();
    }
    describe_purpose();
    describe_vocabulary();
    describe_chat();
    return {std::move(writer_), std::move(rope_divisors)};
  }

 private:
  // Under the architecture's name.
  template <typename T>
  void set(std::string_view name, const T& value) {
    writer_.set(fmt::format("{}.{}", config_.architecture, name), value);
  }

  void describe_shape() {
    set<uint32_t>("block_count", config_.layers);
    set<uint32_t>("context_length", config_.trained_context);
    set<uint32_t>("embedding_length", config_.width);
    set<uint32_t>("feed_forward_length", config_.mlp_width);
    set<uint32_t>("attention.head_count", config_.heads);
  }

  void describe_encoder() {
    set("attention.layer_norm_epsilon", config_.norm_epsilon);
    set("attention.causal", false);
    writer_.set<uint32_t>("tokenizer.ggml.token_type_count", config_.segments);
  }

  void describe_attention() {
    set<uint32_t>("attention.head_count_kv", config_.kv_heads);
    set<uint32_t>("attention.key_length", config_.head_size);
    set<uint32_t>("attention.value_length", config_.head_size);
    set("attention.layer_norm_rms_epsilon", config_.norm_epsilon);
    const int window = std::ranges::max(config_.windows);
    if (window > 0) set<uint32_t>("attention.sliding_window", window);
    if (std::ranges::min(config_.windows) != window)
      set("attention.sliding_window_pattern",
          std::vector<bool>(config_.windows.begin(), config_.windows.end()));
  }

  // Returns the divisors, for a scaling that is not the same for every pair.
  std::vector<float> describe_rope() {
    const RopeOrigin origin = read_rope_origin(json_);
    set<uint32_t>("rope.dimension_count", config_.head_size);
    set("rope.freq_base", origin.theta);
    if (origin.linear_factor) {
      set("rope.scaling.type", std::string("linear"));
      set("rope.scaling.factor", *origin.linear_factor);
    }
    std::vector<float> divisors = rope_frequencies(origin.theta, config_.head_size);
    if (origin.linear_factor || divisors == config_.rope.frequencies) return {};
    if (config_.architecture != "llama")
      throw InputError("GGUF has no Llama 3 RoPE scaling for a {} model", config_.architecture);
    for (size_t pair = 0; pair < divisors.size(); ++pair) divisors[pair] /= config_.rope.frequencies[pair];
    return divisors;
  }

  void describe_purpose() {
    if (config_.pooling) set("pooling_type", static_cast<uint32_t>(*config_.pooling));
    const std::optional<TensorView> classifier = checkpoint_.find({Role::classifier});
    if (!classifier) return;
    const nlohmann::json names = json_.value("id2label", nlohmann::json::object());
    std::vector<std::string> labels(classifier->rows);
    for (size_t i = 0; i < labels.size(); ++i)
      labels[i] = find_field<std::string>(names, std::to_string(i)).value_or(fmt::format("LABEL_{}", i));
    set("classifier.output_labels", labels);
  }

  void describe_vocabulary() {
    Vocabulary vocabulary = read_vocabulary(folder_);
    // A file that names no BOS gets an arbitrary one from llama.cpp.
    const int bos = find_field<int>(json_, "bos_token_id").value_or(-1);
    if (!vocabulary.bos && !vocabulary.add_bos && bos >= 0 && bos < std::ssize(vocabulary.tokens))
      vocabulary.bos = bos;
    naming_file(folder_ / "tokenizer.json",
                [&] { describe_tokenizer(std::move(vocabulary), config_.vocabulary_size, writer_); });
  }

  void describe_chat() {
    const ChatTemplateSources templates = checkpoint_.chat_templates();
    if (!templates.standard.empty()) writer_.set("tokenizer.chat_template", templates.standard);
    if (!templates.tool_use.empty()) {
      writer_.set("tokenizer.chat_template.tool_use", templates.tool_use);
      writer_.set("tokenizer.chat_templates", std::vector<std::string>{"tool_use"});
    }
    const auto recommend = [&](std::string_view name, const auto& value) {
      if (value) writer_.set(fmt::format("general.sampling.{}", name), *value);
    };
    const SamplingDefaults defaults = checkpoint_.sampling_defaults();
    recommend("temp", defaults.temperature);
    recommend("top_k", defaults.top_k);
    recommend("top_p", defaults.top_p);
    recommend("min_p", defaults.min_p);
    recommend("penalty_repeat", defaults.repeat_penalty);
    if (!defaults.suppressed.empty()) writer_.set("tokenizer.ggml.suppress_tokens", defaults.suppressed);
  }

  const Checkpoint& checkpoint_;
  const ModelConfig& config_;
  fs::path folder_;
  nlohmann::json json_;
  GgufWriter writer_;
};

}  // namespace

Metadata describe_model(const Checkpoint& checkpoint, const fs::path& path, const std::string& name,
                        const Recipe& recipe) {
  constexpr uint32_t kBlockLayoutVersion = 2;
  Metadata metadata =
      fs::is_directory(path) ? FolderDescriber(checkpoint, path).describe(name) : copy_gguf(path);
  metadata.writer.set("general.quantization_version", kBlockLayoutVersion);
  metadata.writer.set("general.file_type", recipe.file_type);
  return metadata;
}

}  // namespace sluice
