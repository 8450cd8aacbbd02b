// Reads the small text files that users and checkpoints supply.
#pragma once

#include <filesystem>
#include <string>

namespace sluice {

// The bytes of a file or pipe, less a leading UTF-8 byte-order mark. Line ends are left as they are.
// Throws InputError, naming the file, if it cannot be read, is UTF-16 or is larger than 256 MiB.
std::string read_text_file(const std::filesystem::path& path);

}  // namespace sluice
