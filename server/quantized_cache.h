// What --quantize runs: a checkpoint whose matrices come from a file that is made once and kept.
//
// Only the matrices are in that file. The config, the tokenizer and the order of rows stay the source's, so
// this works for every model that Sluice reads, and for its adapters.
#pragma once

#include <filesystem>
#include <memory>

#include "engine/files/checkpoint.h"

namespace sluice {

struct Recipe;

// `source` was opened from `path`, and must outlive the result. A stale or damaged file is made again, and
// if none can be kept, the matrices are held in memory. Throws InputError.
std::unique_ptr<Checkpoint> open_quantized(const Checkpoint& source, const std::filesystem::path& path,
                                           const Recipe& recipe, int threads);

}  // namespace sluice
