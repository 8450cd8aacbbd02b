// Fetches a model from the Hugging Face hub into the cache that huggingface_hub also uses.
// A model that is already cached is returned without touching the network, unless an update is asked for.
#pragma once

#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string>

namespace sluice {

struct HubRequest {
  std::string model;     // "owner/repo" or "owner/repo:quant"
  std::string file;      // a GGUF file's exact path in the repository; overrides the quant
  std::string token;     // empty: HF_TOKEN, or else the token that `hf auth login` saved
  bool offline = false;  // use only the cache; HF_HUB_OFFLINE also turns this on
  bool update = false;   // ask the hub for the newest commit, and fetch the files that changed
  // Polled on the calling thread, ten times a second or more; true abandons the download.
  std::function<bool()> interrupted = [] { return false; };
};

// What has arrived so far is kept, and the next fetch resumes from it.
class DownloadInterrupted : public std::runtime_error {
 public:
  DownloadInterrupted() : std::runtime_error("download interrupted; the next start resumes it") {}
};

// Gives a path for open_checkpoint: a GGUF file (the first, if it is split) or a safetensors folder.
// The path goes through the cache's symbolic links and must not be made canonical: shards are found by name.
// Progress goes to standard error. Throws InputError, in one line, or DownloadInterrupted.
std::filesystem::path fetch_model(const HubRequest& request);

}  // namespace sluice
