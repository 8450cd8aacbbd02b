#include "server/jinja/scope.h"

#include <algorithm>

namespace sluice::jinja {

// The count of values if the symbol has none here.
size_t Scope::position_of(Symbol symbol) const {
  if (!parent_) return symbol;
  Budget::spend(symbols_.size() / kBytesPerStep);
  return std::ranges::find(symbols_, symbol) - symbols_.begin();
}

const Value& Scope::get(Symbol symbol) const {
  size_t passed = 0;
  for (const Scope* scope = this;; scope = scope->parent_.get()) {
    const size_t position = scope->position_of(symbol);
    if (position < scope->values_.size()) return scope->values_[position];
    if (++passed % 4 == 0) Budget::spend(1);
  }
}

void Scope::set(Symbol symbol, Value value) {
  if (const size_t position = position_of(symbol); position < values_.size()) {
    values_[position] = std::move(value);
    return;
  }
  symbols_.push_back(symbol);
  values_.push_back(std::move(value));
}

void Scope::clear() {
  symbols_.clear();
  values_.clear();
}

}  // namespace sluice::jinja
