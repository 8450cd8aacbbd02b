// The variables that llama.cpp, huggingface_hub and curl read, with the same meanings and precedence.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>

namespace sluice::hub {

struct Connection {
  std::string endpoint;   // no slash at the end
  std::string token;      // may be empty
  std::string ca_bundle;  // empty: the system's
  std::string ca_folder;
  std::chrono::seconds silence_limit{};  // a transfer that gets nothing for this long has failed
};

// `token` is the one from the command line, if any.
Connection connection_from_environment(const std::string& token);
std::filesystem::path cache_from_environment();
// Where programs keep what they have made from downloads.
std::filesystem::path assets_from_environment();
bool offline_from_environment();

}  // namespace sluice::hub
