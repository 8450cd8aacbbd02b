// What a saved slot is checked against.
//
// The fingerprints of weights and of adapters are part of the file format (docs/adapters.md): they
// follow from the files alone, and must never change. That of the numerics may change at any time.
#pragma once

#include <span>
#include <stop_token>
#include <string_view>
#include <vector>

#include "engine/files/adapter.h"
#include "engine/files/checkpoint.h"
#include "engine/slots/digest.h"

namespace sluice {

struct Fingerprints {
  Digest weights{};
  std::vector<Digest> adapters{};
  Digest numerics{};  // of everything else that decides the bits in a page
};

// Reads all the weights, and leaves none resident. `arithmetic` describes how they are computed with.
// Returns early, with nothing of use, if it is asked to stop.
Fingerprints take_fingerprints(const Checkpoint& checkpoint, std::span<const Adapter> adapters,
                               std::string_view arithmetic, const std::stop_token& stop);

}  // namespace sluice
