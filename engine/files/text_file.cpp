#include "engine/files/text_file.h"

#include <array>
#include <cerrno>
#include <fstream>

#include "engine/files/faults.h"

namespace sluice {

std::string read_text_file(const std::filesystem::path& path) {
  constexpr size_t kMostMebibytes = 256;
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 1 << 16> buffer{};
  while (file.read(buffer.data(), buffer.size()).gcount() > 0) {
    if (text.size() >= kMostMebibytes << 20) {
      throw InputError("{} is larger than the limit of {} MiB", path.string(), kMostMebibytes);
    }
    text.append(buffer.data(), file.gcount());
  }
  if (!file.eof()) throw unreadable(path, errno);

  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw InputError("{} is UTF-16; save it as UTF-8", path.string());
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

}  // namespace sluice
