// What is special about each architecture: how one of its layers is made of blocks.
#pragma once

#include "engine/model/blocks.h"

namespace sluice {

// Throws InputError if the checkpoint's architecture is unknown.
DecoderLayer load_layer(WeightLoader& weights, int layer);

}  // namespace sluice
