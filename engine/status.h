// What an engine is doing, for those who watch it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "engine/request.h"

namespace sluice {

// The request that a slot is running, or ran last.
struct SlotTask {
  int64_t id = 0;  // requests are numbered from 0 as they are submitted
  std::shared_ptr<const Request> request;
  Usage usage;
  int prompt_computed = 0;    // tokens so far, not counting cached ones
  bool has_new_line = false;  // in the reply so far
};

struct SlotStatus {
  bool busy = false;
  std::optional<SlotTask> task;  // absent until the slot is first used
};

// As of the start or the end of the latest step.
struct EngineStatus {
  std::vector<SlotStatus> slots{};
  int waiting = 0;       // requests that have no slot
  int held_pages = 0;    // by running sequences
  int cached_pages = 0;  // kept in case their tokens come again
};

}  // namespace sluice
