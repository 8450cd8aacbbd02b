// The container of all saved state: a magic word, a version, and then frames with checksums, of which the
// last is empty. docs/adapters.md has the format.
//
// Nothing is handed out before its checksum has been checked. A file appears under its name only when
// it is whole, and only its owner may read it.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/slots/digest.h"

namespace sluice {

using Bytes = std::vector<std::byte>;
using FileStream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

struct FrameFormat {
  std::string_view magic;
  uint32_t version = 0;
  std::string_view noun;  // for messages

  // The size of a file whose `frames`, not counting the last, hold `content` bytes in all.
  size_t file_bytes(size_t frames, size_t content) const {
    return magic.size() + sizeof(version) + (frames + 1) * (sizeof(uint32_t) + sizeof(Digest)) + content;
  }
};

// How a file's name starts while it is being written.
inline constexpr std::string_view kUnfinishedPrefix = ".unfinished-";

// Throws std::system_error. Unless it is finished, it leaves nothing behind.
class FrameWriter {
 public:
  FrameWriter(std::filesystem::path path, const FrameFormat& format);
  FrameWriter(const FrameWriter&) = delete;
  FrameWriter& operator=(const FrameWriter&) = delete;
  ~FrameWriter();

  void write_frame(std::span<const std::byte> content);

  // What a power cut may do to a file that was just finished.
  enum class PowerCut : uint8_t { spares_it, may_damage_it };
  // Returns the file's size.
  size_t finish(PowerCut power_cut);

 private:
  void write(std::span<const std::byte> bytes);
  void require(bool succeeded) const;

  std::filesystem::path path_;
  FrameFormat format_;
  std::string temporary_;  // empty once it is renamed
  FileStream file_{nullptr, std::fclose};
  Digest checksum_{};  // of the last frame
  size_t size_ = 0;
};

// Throws InputError, naming the file but not its folder.
class FrameReader {
 public:
  FrameReader(const std::filesystem::path& path, const FrameFormat& format);

  // Empty after the last.
  Bytes read_frame();
  size_t size() const { return size_; }

  [[noreturn]] void damaged() const;

 private:
  void read(std::span<std::byte> bytes);
  void check_format(const FrameFormat& format);

  std::string name_;
  FileStream file_{nullptr, std::fclose};
  Digest checksum_{};
  size_t size_ = 0;
  size_t unread_ = 0;
};

}  // namespace sluice
