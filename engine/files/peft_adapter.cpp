// An adapter as the PEFT library saves it: adapter_config.json and adapter_model.safetensors.

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/files/adapter_kinds.h"
#include "engine/files/faults.h"
#include "engine/files/json_file.h"
#include "engine/files/safetensors.h"
#include "engine/tokenizer/pattern.h"

namespace sluice {
namespace {

using Json = nlohmann::json;

constexpr float kDefaultRankAndAlpha = 8;

// Each variant of LoRA is turned on by a key named use_X or X_config. These leave inference as it is.
constexpr auto kPlainVariants =
    std::to_array<std::string_view>({"use_rslora", "eva_config", "corda_config", "loftq_config",
                                     "lora_ga_config", "megatron_config", "runtime_config", "velora_config"});

constexpr auto kOtherFeatures =
    std::to_array<std::string_view>({"modules_to_save", "lora_bias", "layer_replication", "target_parameters",
                                     "trainable_token_indices", "alora_invocation_tokens"});

// The others, such as PiSSA, also change the base model's weights.
constexpr auto kPlainInitializations = std::to_array<std::string_view>({"gaussian", "eva", "orthogonal"});

bool is_among(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

void refuse_unsupported(const Json& config) {
  const std::string type = find_field<std::string>(config, "peft_type").value_or("");
  if (type != "LORA") throw InputError("peft_type {} is not supported; LORA is", excerpt(type));
  const std::string bias = find_field<std::string>(config, "bias").value_or("none");
  if (bias != "none") throw InputError("bias {} is not supported", excerpt(bias));

  for (const auto& [key, value] : config.items()) {
    const bool is_variant = key.starts_with("use_") || key.ends_with("_config");
    const bool is_refused = is_variant ? !is_among(kPlainVariants, key) : is_among(kOtherFeatures, key);
    if (is_refused && !value.empty() && value != false) throw InputError("{} is not supported", excerpt(key));
  }
  const Json start = config.value("init_lora_weights", Json());
  if (start.is_string() && !is_among(kPlainInitializations, start.get<std::string>())) {
    throw InputError("init_lora_weights {} is not supported; have PEFT convert the adapter to plain LoRA",
                     excerpt(start.get<std::string>()));
  }
}

// A number that some modules override. A pattern is a regular expression for the last dotted parts of
// a module's name. The first to match wins, in the order in which PEFT saves them, which is sorted.
class ModuleSetting {
 public:
  ModuleSetting(const Json& config, const std::string& key, const std::string& patterns_key)
      : usual_(find_field<float>(config, key).value_or(kDefaultRankAndAlpha)) {
    const Json patterns = config.value(patterns_key, Json());
    if (!patterns.is_null() && !patterns.is_object()) throw InputError("{} must be an object", patterns_key);
    for (const auto& [pattern, value] : patterns.items()) {
      try {
        overrides_.emplace_back(Pattern(fmt::format(R"(^(.*\.)?({})$)", pattern)),
                                find_field<float>(patterns, pattern).value());
      } catch (const std::exception&) {
        throw InputError("{} must map regular expressions to numbers, and does not at {}", patterns_key,
                         excerpt(pattern));
      }
    }
  }

  float of(std::string_view module) const {
    for (const auto& [pattern, value] : overrides_) {
      if (pattern.find(module)) return value;
    }
    return usual_;
  }

 private:
  float usual_;
  std::vector<std::pair<Pattern, float>> overrides_;
};

Adapter scale_pairs(const Json& config, const std::vector<NamedPair>& pairs) {
  const ModuleSetting ranks(config, "r", "rank_pattern");
  const ModuleSetting alphas(config, "lora_alpha", "alpha_pattern");
  const bool rank_stabilized = find_field<bool>(config, "use_rslora").value_or(false);
  Adapter adapter;
  for (auto [module, key, pair] : pairs) {
    const float rank = ranks.of(module);
    if (rank != static_cast<float>(pair.down.rows)) {
      throw InputError("it gives {} a rank of {}, but its tensors have {}", module, rank, pair.down.rows);
    }
    pair.scale = alphas.of(module) / (rank_stabilized ? std::sqrt(rank) : rank);
    adapter.pairs.emplace(std::pair(key.role, key.layer), pair);
  }
  return adapter;
}

}  // namespace

Adapter open_peft_adapter(const std::filesystem::path& folder, const ModelConfig& model) {
  const std::filesystem::path config_path = folder / "adapter_config.json";
  const std::filesystem::path weights_path = folder / "adapter_model.safetensors";
  const Json config = read_json_file(config_path);
  naming_file(config_path, [&] { refuse_unsupported(config); });

  const auto file = std::make_shared<const MappedFile>(weights_path);
  const AdapterNaming naming{.prefix = "base_model.model.",
                             .modules = Naming::hugging_face,
                             .down = ".lora_A.weight",
                             .up = ".lora_B.weight"};
  const auto pairs =
      naming_file(weights_path, [&] { return find_pairs(read_safetensors(*file), naming, model); });
  Adapter adapter = naming_file(config_path, [&] { return scale_pairs(config, pairs); });
  adapter.storage = file;
  return adapter;
}

}  // namespace sluice
