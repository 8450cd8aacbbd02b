// Shows how one transfer or conversion is going: a bar if standard error is a terminal, and otherwise a log
// line at the start and every ten seconds.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace sluice::hub {

class Progress {
 public:
  // `action` leads the name in a log line: "downloading".
  Progress(std::string action, std::string name, uint64_t total_bytes);
  ~Progress();  // ends the bar's line, so that a message can follow
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void update(uint64_t done_bytes);
  // For printing whole lines, which the bar then follows.
  void interject(const std::function<void()>& print) const;

 private:
  using Clock = std::chrono::steady_clock;

  std::string figures(uint64_t done_bytes) const;
  void draw_bar(uint64_t done_bytes) const;

  std::string action_;
  std::string name_;
  uint64_t total_bytes_;
  bool on_terminal_;
  std::optional<uint64_t> first_bytes_;  // at the first update: resumed bytes do not count as speed
  Clock::time_point started_;
  Clock::time_point shown_;
  uint64_t shown_bytes_ = 0;
};

// Such as "269.1 MB".
std::string format_bytes(uint64_t bytes);

}  // namespace sluice::hub
