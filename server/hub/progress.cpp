#include "server/hub/progress.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

namespace sluice::hub {
namespace {

using namespace std::chrono_literals;

constexpr int kFiguresColumns = 45;  // "100% of 269.1 MB, 135.2 MB/s, 10:04 left", and spaces
constexpr int kBarColumns = 12;

int terminal_columns() {
  winsize window{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col : 80;
}

}  // namespace

Progress::Progress(std::string action, std::string name, uint64_t total_bytes)
    : action_(std::move(action)),
      name_(std::move(name)),
      total_bytes_(total_bytes),
      on_terminal_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (on_terminal_ && first_bytes_) std::fputc('\n', stderr);
}

void Progress::update(uint64_t done_bytes) {
  const Clock::time_point now = Clock::now();
  if (!first_bytes_) {
    first_bytes_ = done_bytes;
    started_ = now;
  } else if (on_terminal_ ? now - shown_ < 100ms && done_bytes < total_bytes_ : now - shown_ < 10s) {
    return;
  }
  shown_ = now;
  shown_bytes_ = done_bytes;
  if (on_terminal_) return draw_bar(done_bytes);
  spdlog::info("{} {}: {}", action_, name_, figures(done_bytes));
}

void Progress::interject(const std::function<void()>& print) const {
  const bool has_bar = on_terminal_ && first_bytes_;
  if (has_bar) std::fputs("\r\x1b[K", stderr);
  print();
  if (has_bar) draw_bar(shown_bytes_);
}

std::string Progress::figures(uint64_t done_bytes) const {
  std::string text = fmt::format("{}% of {}", done_bytes * 100 / total_bytes_, format_bytes(total_bytes_));
  const double seconds = std::chrono::duration<double>(shown_ - started_).count();
  if (seconds <= 0 || done_bytes <= *first_bytes_) return text;
  const double speed = static_cast<double>(done_bytes - *first_bytes_) / seconds;
  const auto left = static_cast<uint64_t>(static_cast<double>(total_bytes_ - done_bytes) / speed);
  return fmt::format("{}, {}/s, {}:{:02} left", text, format_bytes(static_cast<uint64_t>(speed)), left / 60,
                     left % 60);
}

// The line is cut to the terminal's width, since "\r" cannot return over one that has wrapped.
void Progress::draw_bar(uint64_t done_bytes) const {
  const int columns = terminal_columns();
  const int name_columns = std::clamp(columns - kFiguresColumns - kBarColumns, 8, 48);
  const int bar_columns = std::clamp(columns - kFiguresColumns - name_columns, kBarColumns, 40);
  const std::string filled(done_bytes * bar_columns / total_bytes_, '=');
  const std::string line = fmt::format("{0:<{1}.{1}} [{2:<{3}}] {4}", name_, name_columns, filled,
                                       bar_columns, figures(done_bytes));
  std::fputs(fmt::format("\r{:.{}}\x1b[K", line, columns - 1).c_str(), stderr);
}

std::string format_bytes(uint64_t bytes) {
  const auto count = static_cast<double>(bytes);
  if (count >= 1e9) return fmt::format("{:.2f} GB", count / 1e9);
  if (count >= 1e6) return fmt::format("{:.1f} MB", count / 1e6);
  return fmt::format("{:.1f} kB", count / 1e3);
}

}  // namespace sluice::hub
