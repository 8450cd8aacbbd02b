// From a path or a hub name to weights on a back end, for the server and the tools alike.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "engine/files/adapter.h"
#include "engine/files/checkpoint.h"
#include "engine/model/load.h"
#include "server/hub/hub.h"

namespace sluice {

struct Recipe;

struct AdapterSource {
  std::filesystem::path path;
  float scale = 1;  // unless a request says otherwise
};

struct ModelSource {
  std::filesystem::path path;
  HubRequest hub;                    // used in place of the path if it names a model
  const Recipe* quantize = nullptr;  // applies only to a full-precision checkpoint
  std::vector<AdapterSource> adapters{};
  int threads = 0;  // that quantise; below 1 for one a core
  MemoryOptions memory{};
  bool lock = false;  // keep the weights from being swapped out
  KvTypes kv_types{};
};

struct LoadedWeights {
  std::filesystem::path path;
  std::unique_ptr<Checkpoint> checkpoint;
  std::unique_ptr<Checkpoint> quantized;  // the same with other matrices, if those are what runs
  std::vector<Adapter> adapters;
  std::unique_ptr<Model> model;  // null for an encoder
  std::shared_ptr<const Backbone> encoder;
  Format format = Format::f32;  // of most weights, as they run
  std::string rounding;         // with the checkpoint, this decides every weight as it runs
  KvTypes kv_types{};

  const Backbone& backbone() const { return encoder ? *encoder : *model->backbone(); }
};

// The back end must outlive the weights. Throws InputError or DownloadInterrupted.
LoadedWeights load_weights(const ModelSource& source, Backend& backend);

}  // namespace sluice
