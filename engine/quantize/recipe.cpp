#include "engine/quantize/recipe.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "engine/error.h"

namespace sluice {
namespace {

constexpr auto kRecipes = std::to_array<Recipe>({{"Q8_0", Format::q8_0, 7},
                                                 {"Q6_K", Format::q6_k, 18},
                                                 {"Q5_K_M", Format::q5_k, 17},
                                                 {"Q4_K_M", Format::q4_k, 15},
                                                 {"Q4_0", Format::q4_0, 2},
                                                 {"IQ4_XS", Format::iq4_xs, 30}});

// The first and the last eighth of the layers, and every third between them.
bool is_favoured(int layer, int layers) {
  return layer < layers / 8 || layer >= 7 * layers / 8 || (layer - layers / 8) % 3 == 2;
}

// The matrices to which a model is most sensitive get more bits.
Format wanted_format(Format usual, const Checkpoint& checkpoint, TensorKey key) {
  const ModelConfig& config = checkpoint.config();
  const bool is_head =
      key.role == Role::output || (key.role == Role::embedding && !checkpoint.find({Role::output}));
  if (is_head) return usual == Format::q8_0 ? usual : Format::q6_k;

  const bool is_value = key.role == Role::value;
  if (!is_value && key.role != Role::mlp_down) return usual;
  const int sharing = config.heads / config.kv_heads;
  if (usual == Format::iq4_xs)
    return (is_value ? sharing >= 4 : key.layer < config.layers / 8) ? Format::q5_k : usual;
  if (usual != Format::q4_k && usual != Format::q5_k) return usual;
  if (is_favoured(key.layer, config.layers)) return Format::q6_k;
  const bool is_70b = config.layers == 80 && sharing > 1;  // whose values are a tiny part of the whole
  return is_value && is_70b ? Format::q5_k : usual;
}

// One with blocks of 32 weights, and no fewer bits.
Format with_small_blocks(Format format) {
  switch (format) {
    case Format::iq4_xs: return Format::iq4_nl;
    case Format::q4_k: return Format::q5_0;
    case Format::q5_k: return Format::q5_1;
    case Format::q6_k: return Format::q8_0;
    default: return format;
  }
}

}  // namespace

const Recipe& find_recipe(std::string_view name) {
  const auto upper = [](unsigned char letter) { return std::toupper(letter); };
  std::string names;
  for (const Recipe& recipe : kRecipes) {
    if (std::ranges::equal(name, recipe.name, {}, upper)) return recipe;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", recipe.name);
  }
  throw InputError("expected one of {}, found '{}'", names, name);
}

Format choose_format(const Recipe& recipe, const Checkpoint& checkpoint, TensorKey key) {
  const TensorView tensor = *checkpoint.find(key);
  if (tensor.rows == 1 || key.role == Role::position_embedding || key.role == Role::segment_embedding)
    return Format::f32;
  const Format wanted = wanted_format(recipe.format, checkpoint, key);
  for (const Format format : {wanted, with_small_blocks(wanted)}) {
    if (tensor.columns % format_info(format).block_weights == 0) return format;
  }
  return tensor.format;
}

}  // namespace sluice
