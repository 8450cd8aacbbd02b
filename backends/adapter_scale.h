// Which of a model's LoRA adapters apply to a token, and how strongly.
#pragma once

namespace sluice {

inline constexpr float kLargestAdapterScale = 1000;  // either way from zero

// A list of these is in order of adapter, names none twice, and has no scale of zero.
struct AdapterScale {
  int adapter = 0;  // they are numbered as they were loaded
  float scale = 1;

  bool operator==(const AdapterScale&) const = default;
};

}  // namespace sluice
