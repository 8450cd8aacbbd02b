// The file that a slot is saved in: a frame for the header, then one for each page. docs/adapters.md has
// the format.
#pragma once

#include <vector>

#include "engine/slots/frame_file.h"
#include "engine/token.h"

namespace sluice {

inline constexpr FrameFormat kSlotFormat{.magic = "SLUISLOT", .version = 1, .noun = "slot"};

struct SavedAdapter {
  Digest fingerprint{};
  float scale = 0;
};

struct SlotHeader {
  Digest weights{};
  Digest numerics{};
  std::vector<SavedAdapter> adapters{};
  std::vector<Token> tokens{};
};

void write_slot_header(FrameWriter& writer, const SlotHeader& header);
SlotHeader read_slot_header(FrameReader& reader);

}  // namespace sluice
