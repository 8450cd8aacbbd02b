// What a config must satisfy, and what follows from it, whichever kind of file it came from.
//
// Each check returns the value or throws InputError, naming the key as the file spells it.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "engine/model/config.h"

namespace sluice {

// Far above any real model, and low enough that heads times head size fits an int.
inline constexpr int kMostLayers = 1 << 12;
inline constexpr int kMostHeads = 1 << 12;
inline constexpr int kLargestHead = 1 << 12;
inline constexpr int kLargestSize = 1 << 24;  // widths, vocabularies and contexts

// Present, and from 1 to `most`.
int checked_size(std::string_view key, std::optional<int> value, int most = kLargestSize);

// Present, finite and above zero.
float checked_positive(std::string_view key, std::optional<float> value);

// The query heads share the key heads evenly, and a head is made of pairs.
void check_heads(const ModelConfig& config);

// For an encoder, whose heads all have keys of their own, and share the width evenly.
void split_width_among_heads(ModelConfig& config);

// RoPE's frequencies before any scaling, over the whole head.
std::vector<float> rope_frequencies(float theta, int head_size);

}  // namespace sluice
