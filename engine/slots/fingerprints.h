// What saved pages are checked against.
//
// The fingerprints of weights and of adapters are part of the file format (docs/adapters.md): they
// follow from the files alone, and must never change. That of the numerics may change at any time.
#pragma once

#include <functional>
#include <future>
#include <span>
#include <stop_token>
#include <string_view>
#include <thread>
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

// Takes the fingerprints on a thread of its own, so that only the first to need them may have to wait.
class Fingerprinter {
 public:
  explicit Fingerprinter(std::function<Fingerprints(const std::stop_token&)> take);

  // `while_waiting` is called every few moments, and may throw to give up.
  const Fingerprints& wait(const std::function<void()>& while_waiting) const;

 private:
  std::shared_future<Fingerprints> result_;
  std::jthread thread_;
};

}  // namespace sluice
