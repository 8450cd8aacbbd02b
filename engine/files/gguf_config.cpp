#include "engine/files/gguf_config.h"

#include <cstring>

#include "engine/files/config_rules.h"
#include "engine/files/faults.h"
#include "engine/files/tensor_names.h"

namespace sluice {
namespace {

// The keys that start with the architecture's name.
class Settings {
 public:
  Settings(const GgufFile& file, std::string_view architecture) : file_(file), architecture_(architecture) {}

  std::string key(std::string_view name) const { return fmt::format("{}.{}", architecture_, name); }

  template <typename T>
  std::optional<T> find(std::string_view name) const {
    return file_.find<T>(key(name));
  }

  int size(std::string_view name, int most = kLargestSize, std::optional<int> fallback = {}) const {
    return checked_size(key(name), file_.has(key(name)) ? find<int>(name) : fallback, most);
  }

  float positive(std::string_view name, std::optional<float> fallback = {}) const {
    return checked_positive(key(name), file_.has(key(name)) ? find<float>(name) : fallback);
  }

  // For a setting of which one value is implemented.
  template <typename T>
  void allow_only(std::string_view name, T implemented) const {
    const T value = find<T>(name).value_or(implemented);
    if (value != implemented) {
      throw InputError("{} is {}, and only {} is supported", key(name), value, implemented);
    }
  }

 private:
  const GgufFile& file_;
  std::string_view architecture_;
};

std::string_view read_architecture(const GgufFile& file) {
  const auto type = file.find<std::string_view>("general.type").value_or("model");
  if (type != "model") throw InputError("general.type is {}, not a model", excerpt(type));
  const auto name = file.get<std::string_view>("general.architecture");
  if (name != "llama" && name != "qwen2" && name != "qwen3" && name != "bert") {
    throw InputError("architecture {} is not supported, only llama, qwen2, qwen3 and bert", excerpt(name));
  }
  return name;
}

float read_linear_rope_factor(const Settings& settings) {
  const auto type = settings.find<std::string_view>("rope.scaling.type").value_or("linear");
  if (type == "none") return 1;
  if (type != "linear") throw InputError("RoPE scaling {} is not supported", excerpt(type));
  for (const std::string_view name : {"rope.scaling.factor", "rope.scale_linear"}) {
    if (settings.find<float>(name).value_or(0) != 0) return settings.positive(name);
  }
  return 1;
}

// Llama 3's scaling is stored as its outcome: a divisor for each frequency.
std::vector<float> take_rope_divisors(NamedTensors& tensors, int pairs) {
  const std::string name(kRopeDivisorsName);
  std::vector<float> divisors(pairs, 1);
  if (const auto taken = tensors.extract(name)) {
    const TensorView& tensor = taken.mapped();
    if (tensor.format != Format::f32 || tensor.rows != 1 || tensor.columns != pairs) {
      throw InputError("{} must be {} values in F32", name, pairs);
    }
    std::memcpy(divisors.data(), tensor.data, tensor.bytes());
  }
  for (const float divisor : divisors) checked_positive(name, divisor);
  return divisors;
}

RopeConfig read_rope(const Settings& settings, const ModelConfig& config, NamedTensors& tensors) {
  settings.allow_only("rope.dimension_count", config.head_size);
  settings.allow_only("rope.scaling.attn_factor", 1.0F);
  RopeConfig rope{
      .frequencies = rope_frequencies(settings.positive("rope.freq_base", 10000), config.head_size),
      .adjacent_pairs = config.architecture == "llama"};
  const float factor = read_linear_rope_factor(settings);
  const std::vector<float> divisors = take_rope_divisors(tensors, config.head_size / 2);
  for (size_t pair = 0; pair < divisors.size(); ++pair) rope.frequencies[pair] /= factor * divisors[pair];
  return rope;
}

std::vector<int> read_windows(const Settings& settings, int layers) {
  constexpr std::string_view kWindow = "attention.sliding_window";
  constexpr std::string_view kPattern = "attention.sliding_window_pattern";
  std::vector<int> windows(layers, settings.find<int>(kWindow).value_or(0) == 0 ? 0 : settings.size(kWindow));
  const auto windowed = settings.find<std::vector<bool>>(kPattern).value_or(std::vector<bool>(layers, true));
  if (windowed.size() != windows.size()) {
    throw InputError("{} has {} entries for {} layers", settings.key(kPattern), windowed.size(), layers);
  }
  for (int layer = 0; layer < layers; ++layer) {
    if (!windowed[layer]) windows[layer] = 0;
  }
  return windows;
}

// On a decoder, `none` only says that it is no embedder.
std::optional<Pooling> read_pooling(const Settings& settings, const ModelConfig& config) {
  const int type = settings.find<int>("pooling_type").value_or(-1);
  if (type > static_cast<int>(Pooling::rank))
    throw InputError("{} {} is not supported", settings.key("pooling_type"), type);
  if (type < 0 || (type == 0 && !config.is_encoder())) return std::nullopt;
  return static_cast<Pooling>(type);
}

int rows_of(const NamedTensors& tensors, Role role) {
  const std::string name = tensor_name(Naming::gguf, {role});
  if (!tensors.contains(name)) throw InputError("tensor {} is missing", name);
  return tensors.at(name).rows;
}

}  // namespace

ModelConfig read_gguf_config(const GgufFile& file, NamedTensors& tensors) {
  ModelConfig config;
  config.architecture = read_architecture(file);
  const Settings settings(file, config.architecture);
  settings.allow_only("expert_count", 0);
  settings.allow_only("attention.causal", !config.is_encoder());
  settings.allow_only("attention.scale", 0.0F);  // which stands for the usual one

  config.vocabulary_size = checked_size("the vocabulary's size", rows_of(tensors, Role::embedding));
  config.trained_context = settings.size("context_length");
  config.layers = settings.size("block_count", kMostLayers);
  config.width = settings.size("embedding_length");
  config.mlp_width = settings.size("feed_forward_length");
  config.heads = settings.size("attention.head_count", kMostHeads);
  config.pooling = read_pooling(settings, config);
  if (config.is_encoder()) {
    split_width_among_heads(config);
    config.segments = checked_size("the number of segments", rows_of(tensors, Role::segment_embedding));
    config.norm_epsilon = settings.positive("attention.layer_norm_epsilon");
    return config;
  }

  config.kv_heads = settings.size("attention.head_count_kv", kMostHeads, config.heads);
  config.head_size = settings.size("attention.key_length", kLargestHead, config.width / config.heads);
  settings.allow_only("attention.value_length", config.head_size);
  check_heads(config);
  config.norm_epsilon = settings.positive("attention.layer_norm_rms_epsilon");
  config.rope = read_rope(settings, config, tensors);
  config.windows = read_windows(settings, config.layers);
  return config;
}

}  // namespace sluice
