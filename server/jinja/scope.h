// The variables of one block. A loop's body, a macro and a `with` each have their own, and `if` has none.
// Assigning always binds in the innermost scope, so it never changes what an outer block sees.
#pragma once

#include "server/jinja/syntax.h"

namespace sluice::jinja {

class Scope final : public Object {
 public:
  // The outermost scope, which has a value for every symbol.
  explicit Scope(std::vector<Value> globals) : values_(std::move(globals)) {}
  explicit Scope(std::shared_ptr<Scope> parent) : parent_(std::move(parent)) {}

  std::shared_ptr<Scope> make_child() {
    return make_object<Scope>(std::static_pointer_cast<Scope>(shared_from_this()));
  }

  [[nodiscard]] std::string_view type_name() const override { return "scope"; }

  [[nodiscard]] const Value& get(Symbol symbol) const;
  void set(Symbol symbol, Value value);
  void clear();

 private:
  [[nodiscard]] size_t position_of(Symbol symbol) const;
  void drop_references() override { clear(); }

  std::shared_ptr<Scope> parent_;
  std::vector<Symbol> symbols_;  // of values_; empty in the outermost scope, where a symbol is an index
  std::vector<Value> values_;
};

}  // namespace sluice::jinja
