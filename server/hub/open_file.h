// A file of the cache, open for reading and appending, and created with its folder if it is not there.
// Each failure is an InputError with the path and the system's reason, such as a full disk.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

namespace sluice::hub {

class OpenFile {
 public:
  explicit OpenFile(std::filesystem::path path);
  ~OpenFile();
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;

  // The part of `buffer` that was filled, which is empty at the end of the file.
  std::string_view read(uint64_t offset, std::span<char> buffer) const;
  void append(std::string_view bytes);
  void clear();
  // Flushes first, so that a crash cannot leave half a file under the final name.
  void move_to(const std::filesystem::path& destination);
  // Takes the flock that huggingface_hub takes, until this file is closed.
  bool try_lock();

 private:
  void require(bool succeeded, std::string_view action) const;

  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace sluice::hub
