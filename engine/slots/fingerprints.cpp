#include "engine/slots/fingerprints.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <map>

#include "engine/files/tensor_names.h"

namespace sluice {
namespace {

std::string heading(std::string_view name, const TensorView& tensor) {
  return fmt::format("{} {} {} {}\n", name, static_cast<int>(tensor.format), tensor.rows, tensor.columns);
}

Digest weights_fingerprint(const Checkpoint& checkpoint, const std::stop_token& stop) {
  constexpr size_t kPieceBytes = size_t{16} << 20;
  std::map<std::string, TensorView> tensors;
  for (const TensorKey key : tensor_keys(checkpoint.config().layers)) {
    if (const auto tensor = checkpoint.find(key)) tensors.emplace(checkpoint.name_of(key), *tensor);
  }
  Hasher hasher;
  for (const auto& [name, tensor] : tensors) {
    hasher.add(heading(name, tensor));
    for (size_t done = 0; done < tensor.bytes() && !stop.stop_requested(); done += kPieceBytes) {
      const std::span piece(tensor.data + done, std::min(kPieceBytes, tensor.bytes() - done));
      hasher.add(piece);
      checkpoint.release(piece);
    }
  }
  return hasher.finish();
}

Digest adapter_fingerprint(const Adapter& adapter) {
  std::map<std::string, AdapterPair> pairs;
  for (const auto& [key, pair] : adapter.pairs) {
    pairs.emplace(tensor_name(Naming::gguf, {key.first, key.second}), pair);
  }
  Hasher hasher;
  for (const auto& [name, pair] : pairs) {
    for (const TensorView& tensor : {pair.down, pair.up}) {
      hasher.add(heading(name, tensor)).add({tensor.data, tensor.bytes()});
    }
    hasher.add(std::bit_cast<std::array<std::byte, sizeof(float)>>(pair.scale));
  }
  return hasher.finish();
}

// Constants are here and not with the weights, since a later release might round them differently.
Digest numerics_fingerprint(const ModelConfig& config, std::string_view arithmetic) {
  Hasher hasher;
  hasher.add(fmt::format("{}\n{} {} {} {} {} {} {} {}", arithmetic, config.architecture, config.heads,
                         config.kv_heads, config.head_size, config.norm_epsilon, config.windows,
                         config.rope.frequencies, config.rope.adjacent_pairs));
  return hasher.finish();
}

}  // namespace

Fingerprints take_fingerprints(const Checkpoint& checkpoint, std::span<const Adapter> adapters,
                               std::string_view arithmetic, const std::stop_token& stop) {
  Fingerprints fingerprints{.weights = weights_fingerprint(checkpoint, stop),
                            .numerics = numerics_fingerprint(checkpoint.config(), arithmetic)};
  for (const Adapter& adapter : adapters) fingerprints.adapters.push_back(adapter_fingerprint(adapter));
  return fingerprints;
}

Fingerprinter::Fingerprinter(std::function<Fingerprints(const std::stop_token&)> take) {
  std::packaged_task<Fingerprints(std::stop_token)> task(std::move(take));
  result_ = task.get_future();
  thread_ = std::jthread(std::move(task));
}

const Fingerprints& Fingerprinter::wait(const std::function<void()>& while_waiting) const {
  constexpr std::chrono::milliseconds kMoment{25};
  while (result_.wait_for(kMoment) != std::future_status::ready) while_waiting();
  return result_.get();
}

}  // namespace sluice
