#include "engine/sampling/parameters.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "engine/error.h"
#include "engine/files/faults.h"

namespace sluice {
namespace {

struct SamplerName {
  SamplerKind kind;
  char letter;
  std::string_view name;
};

// A sampler's first entry has its proper name.
constexpr auto kNames = std::to_array<SamplerName>({
    {SamplerKind::penalties, 'e', "penalties"},
    {SamplerKind::dry, 'd', "dry"},
    {SamplerKind::top_n_sigma, 's', "top_n_sigma"},
    {SamplerKind::top_k, 'k', "top_k"},
    {SamplerKind::typical, 'y', "typ_p"},
    {SamplerKind::typical, 'y', "typical_p"},
    {SamplerKind::typical, 'y', "typical"},
    {SamplerKind::typical, 'y', "typ"},
    {SamplerKind::top_p, 'p', "top_p"},
    {SamplerKind::top_p, 'p', "nucleus"},
    {SamplerKind::min_p, 'm', "min_p"},
    {SamplerKind::xtc, 'x', "xtc"},
    {SamplerKind::temperature, 't', "temperature"},
    {SamplerKind::temperature, 't', "temp"},
    {SamplerKind::adaptive_p, 'a', "adaptive_p"},
    {SamplerKind::infill, 'i', "infill"},
});

SamplerKind sampler_named(std::string_view name) {
  const auto plain = [](unsigned char letter) { return letter == '-' ? '_' : std::tolower(letter); };
  for (const SamplerName& known : kNames) {
    if (std::ranges::equal(name, known.name, {}, plain)) return known.kind;
  }
  throw InputError("there is no sampler named {}", excerpt(name));
}

}  // namespace

SamplerOrder default_sampler_order() { return samplers_lettered("edskypmxt"); }

SamplerOrder samplers_named(std::span<const std::string> names) {
  SamplerOrder order;
  for (const std::string& name : names) order.push_back(sampler_named(name));
  return order;
}

SamplerOrder samplers_listed(std::string_view names) {
  SamplerOrder order;
  for (size_t begin = 0, end = 0; begin < names.size(); begin = end + 1) {
    end = std::min(names.find_first_of(";, ", begin), names.size());
    if (end > begin) order.push_back(sampler_named(names.substr(begin, end - begin)));
  }
  return order;
}

SamplerOrder samplers_lettered(std::string_view letters) {
  SamplerOrder order;
  for (const char letter : letters) {
    const auto* known = std::ranges::find(kNames, letter, &SamplerName::letter);
    if (known == kNames.end()) {
      throw InputError("the samplers' letters are edskypmxtai, and {} has another", excerpt(letters));
    }
    order.push_back(known->kind);
  }
  return order;
}

std::string_view name_of(SamplerKind kind) {
  return std::ranges::find(kNames, kind, &SamplerName::kind)->name;
}

}  // namespace sluice
