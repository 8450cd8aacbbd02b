#include "kernels/quantize/search.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "kernels/blocks.h"

namespace sluice::quantize {
namespace {

#ifdef __x86_64__
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif

using Floats = float __attribute__((vector_size(kLanes * sizeof(float))));
using Integers = int __attribute__((vector_size(kLanes * sizeof(int))));

constexpr int kLargestGroup = 32;
constexpr int kMostWays = 32;

// A block's scale is tried at these multiples of the least that reaches its largest step.
constexpr std::array kScaleTrials{1.0F, 0.97F, 0.985F, 1.015F, 1.03F, 1.05F};

Floats gather(auto value_of) {
  Floats values{};
  for (int lane = 0; lane < kLanes; ++lane) values[lane] = value_of(lane);
  return values;
}

Floats all(float value) { return Floats{} + value; }
Floats lesser(Floats one, Floats other) { return one < other ? one : other; }
Floats greater(Floats one, Floats other) { return one > other ? one : other; }
Floats clamp(Floats values, float low, float high) { return lesser(greater(values, all(low)), all(high)); }
// Floats of this size are whole numbers, so the addition does the rounding.
Floats nearest_integers(Floats values) { return values + 0x1.8p23F - 0x1.8p23F; }
// 0 where there is nothing to divide by.
Floats ratio(Floats dividend, Floats divisor) {
  const Integers usable = divisor != 0;
  return (usable ? dividend : Floats{}) / (usable ? divisor : all(1));
}

// The nearest non-linear level in each half unit from -128 on: the borders between levels lie on halves.
struct NonLinearTable {
  std::array<uint8_t, 512> codes{};
  std::array<float, 512> levels{};

  constexpr NonLinearTable() {
    for (int half = 0, code = 0; half < 512; ++half) {
      if (code < 15 && half - 256 >= kNonLinearValues[code] + kNonLinearValues[code + 1]) ++code;
      codes[half] = code;
      levels[half] = kNonLinearValues[code];
    }
  }

  static Integers places(Floats values) {
    return __builtin_convertvector(clamp(values + values + 256, 0, 511), Integers);
  }
};

constexpr NonLinearTable kNonLinear;

// weight = step * level - minimum
struct Line {
  Floats step{};
  Floats minimum{};
};

// Sums over a group for one way of rounding it, each term times its weight's importance.
struct Rounding {
  Floats levels{};
  Floats squares{};   // of the levels
  Floats products{};  // of level and weight
  Floats best_step{};
};

struct Choice {
  Line line{};
  Floats error = all(std::numeric_limits<float>::max());

  void consider(const Line& other, Floats other_error) {
    const Integers better = other_error < error;
    line = {better ? other.step : line.step, better ? other.minimum : line.minimum};
    error = better ? other_error : error;
  }
};

// As many groups as there are lanes.
class Bundle {
 public:
  void load(const Grid& grid, const float* weights, const float* importance) {
    grid_ = &grid;
    Floats squares{};
    for (int i = 0; i < grid.group; ++i) {
      weights_[i] = gather([&](int lane) { return weights[lane * grid.group + i]; });
      squares += weights_[i] * weights_[i];
    }
    // Non-linear levels are far apart at their ends, where an error does a model more harm than its size
    // suggests.
    const Floats emphasis = grid.non_linear ? ratio(all(grid.group), squares) : Floats{};
    total_importance_ = total_weight_ = Floats{};
    for (int i = 0; i < grid.group; ++i) {
      importance_[i] = gather([&](int lane) { return importance[lane * grid.group + i]; }) *
                       (1 + weights_[i] * weights_[i] * emphasis);
      weighted_[i] = importance_[i] * weights_[i];
      total_importance_ += importance_[i];
      total_weight_ += weighted_[i];
    }
  }

  void try_roundings() {
    const Grid& grid = *grid_;
    Floats least = weights_[0];
    Floats greatest = weights_[0];
    for (int i = 1; i < grid.group; ++i) {
      least = lesser(least, weights_[i]);
      greatest = greater(greatest, weights_[i]);
    }
    ways_ = 0;
    if (!grid.has_minimum) {
      const Floats inverse = ratio(all(1), greatest > -least ? greatest : least);
      for (const Sweep& sweep : {grid.bottom, grid.top}) {
        for (int i = 0; i < sweep.count; ++i) add_rounding(inverse * sweep[i], Floats{});
      }
      return;
    }
    if (grid.factor_bits != 0) least = lesser(least, Floats{});  // such minimums cannot be negative
    for (int bottom = 0; bottom < grid.bottom.count; ++bottom) {
      for (int top = 0; top < grid.top.count; ++top) {
        const Floats slope = ratio(all(grid.top[top] - grid.bottom[bottom]), greatest - least);
        add_rounding(slope, grid.bottom[bottom] - least * slope);
      }
    }
  }

  // With any step and minimum.
  Choice choose_freely() const {
    Choice choice;
    for (const Rounding& rounding : roundings()) {
      const Line line{rounding.best_step, best_minimum(rounding, rounding.best_step)};
      choice.consider(line, error(rounding, line));
    }
    return choice;
  }

  // With multiples of a block's scales.
  Choice choose_multiples(float scale, float minimum_scale) const {
    const auto count = static_cast<float>(1 << grid_->factor_bits);
    const float lowest = grid_->has_minimum ? 0 : -count / 2;
    const auto snap = [&](Floats values, float unit) {
      return nearest_integers(clamp(values * (unit == 0 ? 0 : 1 / unit), lowest, lowest + count - 1)) * unit;
    };
    Choice choice;
    for (const Rounding& rounding : roundings()) {
      Line line{snap(rounding.best_step, scale)};
      if (grid_->has_minimum) line.minimum = snap(best_minimum(rounding, line.step), minimum_scale);
      choice.consider(line, error(rounding, line));
    }
    return choice;
  }

  void write_codes(const Line& line, uint8_t* codes) const {
    const Floats slope = ratio(all(1), line.step);
    for (int i = 0; i < grid_->group; ++i) {
      const Floats values = (weights_[i] + line.minimum) * slope;
      const Integers found = grid_->non_linear
                                 ? NonLinearTable::places(values)
                                 : __builtin_convertvector(linear_levels(values), Integers) - grid_->lowest;
      for (int lane = 0; lane < kLanes; ++lane)
        codes[lane * grid_->group + i] = grid_->non_linear ? kNonLinear.codes[found[lane]] : found[lane];
    }
  }

 private:
  std::span<const Rounding> roundings() const { return std::span(roundings_).first(ways_); }

  Floats linear_levels(Floats values) const {
    return nearest_integers(clamp(values, grid_->lowest, grid_->highest));
  }

  template <typename LevelsOf>
  Rounding sum(LevelsOf levels_of) const {
    Rounding rounding;
    for (int i = 0; i < grid_->group; ++i) {
      const Floats levels = levels_of(weights_[i]);
      const Floats weighted_levels = importance_[i] * levels;
      rounding.levels += weighted_levels;
      rounding.squares += weighted_levels * levels;
      rounding.products += weighted_[i] * levels;
    }
    return rounding;
  }

  // Takes each weight to the level nearest to slope * weight + shift.
  void add_rounding(Floats slope, Floats shift) {
    Rounding& rounding = roundings_[ways_++];
    if (grid_->non_linear) {
      rounding = sum([&](Floats weights) {
        const Integers places = NonLinearTable::places(weights * slope);
        return gather([&](int lane) { return kNonLinear.levels[places[lane]]; });
      });
    } else {
      rounding = sum([&](Floats weights) { return linear_levels(weights * slope + shift); });
    }
    // Least squares. A minimum takes up the mean, unless it would have to be negative and cannot.
    rounding.best_step = ratio(rounding.products, rounding.squares);
    if (!grid_->has_minimum) return;
    const Floats mean = rounding.levels / total_importance_;
    const Floats spread = rounding.squares - mean * rounding.levels;
    const Floats step = ratio(rounding.products - mean * total_weight_,
                              spread > rounding.squares * 1e-5F ? spread : Floats{});
    const Integers allowed = step * rounding.levels >= total_weight_;
    rounding.best_step = grid_->factor_bits == 0 ? step : (allowed ? step : rounding.best_step);
  }

  Floats best_minimum(const Rounding& rounding, Floats step) const {
    if (!grid_->has_minimum) return Floats{};
    const Floats minimum = (step * rounding.levels - total_weight_) / total_importance_;
    return grid_->factor_bits == 0 ? minimum : greater(minimum, Floats{});
  }

  // The sum of squared errors, less that of the squared weights, which no choice changes.
  Floats error(const Rounding& rounding, const Line& line) const {
    const auto [step, minimum] = line;
    const Floats error = step * (step * rounding.squares - 2 * rounding.products);
    if (!grid_->has_minimum) return error;
    return error + minimum * (minimum * total_importance_ + 2 * (total_weight_ - step * rounding.levels));
  }

  const Grid* grid_;
  std::array<Floats, kLargestGroup> weights_;
  std::array<Floats, kLargestGroup> importance_;
  std::array<Floats, kLargestGroup> weighted_;  // their products
  Floats total_importance_;
  Floats total_weight_;
  std::array<Rounding, kMostWays> roundings_;
  int ways_;
};

// Rounds each group's own step and minimum to halves.
void settle_groups(std::span<const Bundle> bundles, std::span<Line> lines, Tile& tile) {
  for (size_t i = 0; i < bundles.size(); ++i) {
    for (int lane = 0; lane < kLanes; ++lane) {
      const size_t group = i * kLanes + lane;
      lines[i].step[lane] = tile.scales[group] = Half::from(lines[i].step[lane]);
      lines[i].minimum[lane] = tile.minimum_scales[group] = Half::from(lines[i].minimum[lane]);
    }
  }
}

// Replaces the groups' own steps and minimums by multiples of two scales.
void settle_block(const Grid& grid, std::span<const Bundle> bundles, std::span<Line> lines, Tile& tile) {
  float largest_step = 0;
  float largest_minimum = 0;
  for (size_t group = 0; group < bundles.size() * kLanes; ++group) {
    const Line& line = lines[group / kLanes];
    if (std::abs(line.step[group % kLanes]) > std::abs(largest_step))
      largest_step = line.step[group % kLanes];
    largest_minimum = std::max(largest_minimum, line.minimum[group % kLanes]);
  }
  const auto count = static_cast<float>(1 << grid.factor_bits);
  const float largest_factor = grid.has_minimum ? count - 1 : -count / 2;
  const Half minimum_scale = tile.minimum_scales[0] = Half::from(largest_minimum / largest_factor);

  float least_error = std::numeric_limits<float>::max();
  for (const float trial : kScaleTrials) {
    const Half scale = Half::from(largest_step / largest_factor * trial);
    std::array<Line, kMostGroups / kLanes> chosen;
    float error = 0;
    for (size_t i = 0; i < bundles.size(); ++i) {
      const Choice choice = bundles[i].choose_multiples(scale, minimum_scale);
      chosen[i] = choice.line;
      for (int lane = 0; lane < kLanes; ++lane) error += choice.error[lane];
    }
    if (error >= least_error) continue;
    least_error = error;
    tile.scales[0] = scale;
    std::copy_n(chosen.begin(), bundles.size(), lines.begin());
  }

  const auto write_factors = [](Floats values, float unit, int8_t* factors) {
    const Floats multiples = nearest_integers(clamp(ratio(values, all(unit)), -128, 127));
    for (int lane = 0; lane < kLanes; ++lane) factors[lane] = static_cast<int8_t>(multiples[lane]);
  };
  for (size_t i = 0; i < bundles.size(); ++i) {
    write_factors(lines[i].step, tile.scales[0], &tile.factors[i * kLanes]);
    write_factors(lines[i].minimum, minimum_scale, &tile.minimum_factors[i * kLanes]);
  }
}

Tile search_tile(const Grid& grid, const float* weights, const float* importance) {
  const int bundle_weights = kLanes * grid.group;
  std::array<Bundle, kMostGroups / kLanes> storage;
  std::array<Line, kMostGroups / kLanes> lines;
  const std::span bundles = std::span(storage).first(kTileWeights / bundle_weights);
  for (size_t i = 0; i < bundles.size(); ++i) {
    bundles[i].load(grid, weights + i * bundle_weights, importance + i * bundle_weights);
    bundles[i].try_roundings();
    lines[i] = bundles[i].choose_freely().line;
  }
  Tile tile{};
  if (grid.factor_bits == 0) {
    settle_groups(bundles, lines, tile);
  } else {
    settle_block(grid, bundles, lines, tile);
  }
  for (size_t i = 0; i < bundles.size(); ++i)
    bundles[i].write_codes(lines[i], &tile.codes[i * bundle_weights]);
  return tile;
}

#ifdef __x86_64__
// Everything above is inlined here, and so is compiled a second time.
[[gnu::target("avx2"), gnu::flatten]] Tile search_with_avx2(const Grid& grid, const float* weights,
                                                            const float* importance) {
  return search_tile(grid, weights, importance);
}
#endif

}  // namespace

Tile search(const Grid& grid, const float* weights, const float* importance) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return search_with_avx2(grid, weights, importance);
#endif
  return search_tile(grid, weights, importance);
}

}  // namespace sluice::quantize
