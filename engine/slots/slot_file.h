// The file that a slot is saved in: a header, then pages. docs/adapters.md has the format.
//
// Nothing is handed out before its checksum has been checked. A file appears under its name only when
// it is whole and on the disk, and only its owner may read it.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "engine/slots/digest.h"
#include "engine/token.h"

namespace sluice {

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

using Bytes = std::vector<std::byte>;
using FileStream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

// Throws std::system_error. Unless it is finished, it leaves nothing behind.
class SlotWriter {
 public:
  explicit SlotWriter(std::filesystem::path path);
  SlotWriter(const SlotWriter&) = delete;
  SlotWriter& operator=(const SlotWriter&) = delete;
  ~SlotWriter();

  // Call once, first.
  void write_header(const SlotHeader& header);
  void write_page(std::span<const std::byte> page) { write_frame(page); }
  // Returns the file's size.
  size_t finish();

 private:
  void write(std::span<const std::byte> bytes);
  void write_frame(std::span<const std::byte> content);
  void require(bool succeeded) const;

  std::filesystem::path path_;
  std::string temporary_;  // empty once it is renamed
  FileStream file_{nullptr, std::fclose};
  Digest checksum_{};  // of the last frame
  size_t size_ = 0;
};

// Throws InputError, naming the file but not its folder.
class SlotReader {
 public:
  explicit SlotReader(const std::filesystem::path& path);

  // Call once, first.
  SlotHeader read_header();
  // Empty after the last.
  Bytes read_page();
  size_t size() const { return size_; }

  [[noreturn]] void damaged() const;

 private:
  void read(std::span<std::byte> bytes);
  Bytes read_frame();

  std::string name_;
  FileStream file_{nullptr, std::fclose};
  Digest checksum_{};
  size_t size_ = 0;
  size_t unread_ = 0;
};

}  // namespace sluice
