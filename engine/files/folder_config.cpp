#include "engine/files/folder_config.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numbers>

#include "engine/files/config_rules.h"
#include "engine/files/faults.h"
#include "engine/files/json_file.h"

namespace sluice {
namespace {

using Json = nlohmann::json;

int size(const Json& json, const std::string& key, int most = kLargestSize,
         std::optional<int> fallback = {}) {
  const std::optional<int> value = find_field<int>(json, key);
  return checked_size(key, value ? value : fallback, most);
}

float positive(const Json& json, const std::string& key, std::optional<float> fallback = {}) {
  const std::optional<float> value = find_field<float>(json, key);
  return checked_positive(key, value ? value : fallback);
}

bool is_set(const Json& json, const std::string& key) { return json.contains(key) && !json.at(key).empty(); }

std::string read_model_type(const Json& json) {
  const std::optional<std::string> type = find_field<std::string>(json, "model_type");
  if (!type) throw InputError("model_type is missing");
  if (type != "llama" && type != "mistral" && type != "qwen2" && type != "qwen3" && type != "bert") {
    throw InputError("model_type {} is not supported, only llama, mistral, qwen2, qwen3 and bert",
                     excerpt(*type));
  }
  return *type;
}

void refuse_other_decoders(const Json& json) {
  const std::string activation = find_field<std::string>(json, "hidden_act").value_or("silu");
  if (activation != "silu" && activation != "swish") {
    throw InputError("hidden_act {} is not supported, only silu", excerpt(activation));
  }
  if (!find_field<bool>(json, "is_causal").value_or(true)) throw InputError("is_causal must be true");
}

// Version 4 keeps RoPE's settings at the top level and in rope_scaling, version 5 in rope_parameters.
Json gather_rope_settings(const Json& json) {
  const std::string key = is_set(json, "rope_scaling") ? "rope_scaling" : "rope_parameters";
  Json settings = is_set(json, key) ? json.at(key) : Json::object();
  if (!settings.is_object()) throw InputError("{} must be an object, not {}", key, settings.type_name());
  if (std::ranges::any_of(settings, &Json::is_object)) {
    throw InputError("{} for each type of layer are not supported", key);
  }
  for (const char* name : {"rope_theta", "partial_rotary_factor"}) {
    if (json.contains(name)) settings.emplace(name, json.at(name));
  }
  settings.emplace("rope_type", settings.value("type", Json()));
  return settings;
}

// A pair that turns often within the original context keeps its frequency, one that turns seldom is
// slowed by the whole factor, and those between are blended.
void apply_llama3_scaling(const Json& settings, int trained_context, std::vector<float>& frequencies) {
  const double factor = positive(settings, "factor");
  const double seldom = positive(settings, "low_freq_factor");
  const double often = positive(settings, "high_freq_factor");
  if (often < seldom) throw InputError("high_freq_factor must not be below low_freq_factor");
  const int context = size(settings, "original_max_position_embeddings", kLargestSize, trained_context);
  for (float& frequency : frequencies) {
    const double turns = context / (2 * std::numbers::pi) * frequency;
    if (turns >= often) continue;
    const double kept = turns <= seldom ? 0 : (turns - seldom) / (often - seldom);
    frequency *= static_cast<float>(kept + (1 - kept) / factor);
  }
}

RopeConfig read_rope(const Json& json, const ModelConfig& config) {
  const Json settings = gather_rope_settings(json);
  if (positive(settings, "partial_rotary_factor", 1) != 1) {
    throw InputError("a partial_rotary_factor other than 1 is not supported");
  }
  const RopeOrigin origin = read_rope_origin(json);
  RopeConfig rope{.frequencies = rope_frequencies(origin.theta, config.head_size)};
  const std::string type = find_field<std::string>(settings, "rope_type").value_or("default");
  if (type == "llama3") {
    apply_llama3_scaling(settings, config.trained_context, rope.frequencies);
  } else if (origin.linear_factor) {
    for (float& frequency : rope.frequencies) frequency /= *origin.linear_factor;
  } else if (type != "default") {
    throw InputError("RoPE scaling {} is not supported", excerpt(type));
  }
  return rope;
}

// 0 for none. An absent sliding_window has a default; a null one does not.
int read_window(const Json& json, std::string_view model_type) {
  const bool used = model_type.starts_with("qwen")
                        ? find_field<bool>(json, "use_sliding_window").value_or(false)
                        : model_type == "mistral";
  if (!used || (json.contains("sliding_window") && json.at("sliding_window").is_null())) return 0;
  return size(json, "sliding_window", kLargestSize, 4096);
}

std::vector<int> read_windows(const Json& json, std::string_view model_type, int layers) {
  const int window = read_window(json, model_type);
  std::vector<int> windows(layers, window);
  if (!is_set(json, "layer_types")) {
    const int first = model_type == "mistral" ? 0 : find_field<int>(json, "max_window_layers").value_or(28);
    std::fill_n(windows.begin(), std::clamp(first, 0, layers), 0);
    return windows;
  }

  const Json& types = json.at("layer_types");
  if (!types.is_array() || types.size() != windows.size() || !std::ranges::all_of(types, &Json::is_string)) {
    throw InputError("layer_types must name the type of each of the {} layers", layers);
  }
  for (int layer = 0; layer < layers; ++layer) {
    const auto type = types.at(layer).get<std::string>();
    if (type == "full_attention") {
      windows[layer] = 0;
    } else if (type != "sliding_attention") {
      throw InputError("layer type {} is not supported", excerpt(type));
    } else if (window == 0) {
      throw InputError("layer_types has sliding_attention, but no sliding_window is in use");
    }
  }
  return windows;
}

ModelConfig with_bert_settings(const Json& json, ModelConfig config) {
  for (const auto& [key, implemented] :
       {std::pair{"hidden_act", "gelu"}, {"position_embedding_type", "absolute"}}) {
    const std::string value = find_field<std::string>(json, key).value_or(implemented);
    if (value != implemented)
      throw InputError("{} {} is not supported, only {}", key, excerpt(value), implemented);
  }
  if (find_field<bool>(json, "is_decoder").value_or(false)) throw InputError("is_decoder must be false");
  split_width_among_heads(config);
  config.trained_context = size(json, "max_position_embeddings", kLargestSize, 512);
  config.segments = size(json, "type_vocab_size", kLargestSize, 2);
  config.norm_epsilon = positive(json, "layer_norm_eps", 1e-12F);
  return config;
}

}  // namespace

RopeOrigin read_rope_origin(const Json& json) {
  const Json settings = gather_rope_settings(json);
  const bool is_linear = find_field<std::string>(settings, "rope_type") == "linear";
  return {positive(settings, "rope_theta", 10000),
          is_linear ? std::optional(positive(settings, "factor")) : std::nullopt};
}

ModelConfig read_folder_config(const Json& json) {
  const std::string model_type = read_model_type(json);
  if (is_set(json, "quantization_config")) {
    throw InputError("quantization_config is not supported; use the full-precision model or a GGUF file");
  }

  ModelConfig config;
  config.architecture = model_type == "mistral" ? "llama" : model_type;
  config.vocabulary_size = size(json, "vocab_size");
  config.trained_context = size(json, "max_position_embeddings", kLargestSize, 2048);
  config.layers = size(json, "num_hidden_layers", kMostLayers);
  config.width = size(json, "hidden_size");
  config.mlp_width = size(json, "intermediate_size");
  config.heads = size(json, "num_attention_heads", kMostHeads);
  if (config.is_encoder()) return with_bert_settings(json, std::move(config));

  refuse_other_decoders(json);
  config.kv_heads = size(json, "num_key_value_heads", kMostHeads, config.heads);
  config.head_size =
      size(json, "head_dim", kLargestHead, model_type == "qwen3" ? 128 : config.width / config.heads);
  check_heads(config);
  config.norm_epsilon = positive(json, "rms_norm_eps", 1e-6F);
  config.rope = read_rope(json, config);
  config.windows = read_windows(json, model_type, config.layers);
  return config;
}

}  // namespace sluice
