#include "backends/cpu/cpu_backend.h"

#include <fmt/format.h>

#include <mutex>
#include <stdexcept>

#include "backends/cpu/attention.h"
#include "backends/cpu/limits.h"
#include "backends/cpu/numa.h"
#include "backends/cpu/projector.h"
#include "backends/cpu/resources.h"
#include "backends/cpu/rowwise.h"
#include "backends/host.h"

namespace sluice {
namespace cpu {
namespace {

// Raise it with any change to the bits that an op computes, or to the layout of a page.
constexpr int kNumericsVersion = 2;

const kernels::KernelSet& choose_kernels(std::string_view name) {
  std::string names;
  for (const kernels::KernelSet* kernels : kernels::supported_kernels()) {
    if (name == "auto" || name == kernels->name) return *kernels;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", kernels->name);
  }
  throw std::invalid_argument(fmt::format("this CPU cannot run '{}' kernels; it can run {}", name, names));
}

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const CpuOptions& options)
      : kernels_(choose_kernels(options.kernels)),
        placement_(options.numa),
        pool_(options.threads > 0 ? options.threads : usable_cores(),
              [this](int thread) { placement_.place_worker(thread); }) {}

  std::string description() const override {
    return fmt::format("CPU, {} kernels, {} thread{}{}", kernels_.name, pool_.size(),
                       pool_.size() == 1 ? "" : "s", placement_.description());
  }

  std::string numerics() const override { return fmt::format("CPU {} {}", kernels_.name, kNumericsVersion); }

  int largest_head_size() const override { return kernels::kMaxHeadSize; }

  std::unique_ptr<Matrix> make_matrix(const TensorView& tensor, const Copying& copying) override {
    const std::scoped_lock turn(mutex_);
    return std::make_unique<CpuMatrix>(tensor, copying, kernels_, weights_, pool_);
  }

  size_t matrix_bytes(const TensorView& shape) const override { return CpuMatrix::bytes(shape, kernels_); }

  void lock_matrices() override {
    const std::scoped_lock turn(mutex_);
    weights_.lock();
  }

  std::unique_ptr<Buffer> make_buffer(int rows, int columns) override {
    return std::make_unique<CpuBuffer>(rows, columns);
  }

  std::unique_ptr<KvCache> make_cache(const KvShape& shape, int pages) override {
    return std::make_unique<CpuCache>(shape, pages, *kernels_.attention);
  }

  size_t page_bytes(const KvShape& shape) const override { return CpuCache::page_bytes(shape); }

  bool run(const Pass& pass, const std::function<bool()>& abandon) override {
    const std::scoped_lock turn(mutex_);
    for (const Op& op : pass.ops) {
      if (abandon && abandon()) return false;
      std::visit([&](const auto& typed) { run(typed, pass.rows); }, op);
    }
    return true;
  }

  std::optional<DeviceLimits> measure_limits() override {
    if (kernels_.probes == nullptr) return std::nullopt;
    const std::scoped_lock turn(mutex_);
    return cpu::measure_limits(*kernels_.probes, pool_);
  }

 private:
  using Rows = std::span<const Row>;

  void run(const Embed& op, Rows rows) { embed(op, rows, kernels_, pool_); }
  void run(const Normalize& op, Rows /*rows*/) { normalize(op, kernels_, pool_); }
  void run(const RopeAngles& op, Rows rows) { rope_angles(op, rows, pool_); }
  void run(const Project& op, Rows rows) { projector_.run(op, rows); }
  void run(const RotateAndCache& op, Rows rows) { rotate_and_cache(op, rows, kernels_, pool_); }
  void run(const Attend& op, Rows rows) { attender_.run(op, rows); }

  const kernels::KernelSet& kernels_;
  NumaPlacement placement_;
  std::mutex mutex_;  // held by whoever is using the pool
  ThreadPool pool_;
  Arena weights_;
  Projector projector_{kernels_, pool_};
  Attender attender_{*kernels_.attention, pool_};
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Backend> make_cpu_backend(const CpuOptions& options) {
  return std::make_unique<cpu::CpuBackend>(options);
}

}  // namespace sluice
