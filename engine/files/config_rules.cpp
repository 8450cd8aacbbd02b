#include "engine/files/config_rules.h"

#include <cmath>

#include "engine/error.h"

namespace sluice {

int checked_size(std::string_view key, std::optional<int> value, int most) {
  if (!value) throw InputError("{} is missing", key);
  if (*value < 1 || *value > most) throw InputError("{} must be from 1 to {}, not {}", key, most, *value);
  return *value;
}

float checked_positive(std::string_view key, std::optional<float> value) {
  if (!value) throw InputError("{} is missing", key);
  if (!std::isnormal(*value) || *value < 0) throw InputError("{} must be positive, not {}", key, *value);
  return *value;
}

void check_heads(const ModelConfig& config) {
  if (config.heads % config.kv_heads != 0) {
    throw InputError("{} attention heads cannot share {} key heads evenly", config.heads, config.kv_heads);
  }
  if (config.head_size % 2 != 0) throw InputError("RoPE needs an even head size, not {}", config.head_size);
}

void split_width_among_heads(ModelConfig& config) {
  if (config.width % config.heads != 0)
    throw InputError("{} attention heads cannot share a width of {} evenly", config.heads, config.width);
  config.kv_heads = config.heads;
  config.head_size = config.width / config.heads;
}

std::vector<float> rope_frequencies(float theta, int head_size) {
  std::vector<float> frequencies(head_size / 2);
  for (size_t pair = 0; pair < frequencies.size(); ++pair) {
    frequencies[pair] = static_cast<float>(std::pow(theta, -2.0 * static_cast<double>(pair) / head_size));
  }
  return frequencies;
}

}  // namespace sluice
