#include "server/jinja/arguments.h"

#include <algorithm>

#include "engine/error.h"

namespace sluice::jinja {
namespace {

class Function final : public Object {
 public:
  explicit Function(std::function<Value(Arguments&)> body) : body_(std::move(body)) {}

  [[nodiscard]] std::string_view type_name() const override { return "function"; }
  [[nodiscard]] bool callable() const override { return true; }
  Value call(Arguments& arguments) override { return body_(arguments); }

 private:
  std::function<Value(Arguments&)> body_;
};

}  // namespace

void Arguments::add(const Text& name, Value value) {
  Budget::spend(2);
  named_.emplace_back(name, std::move(value));
}

std::optional<Value> Arguments::take_if_given(std::string_view name) {
  if (taken_ < positional_.size()) return std::move(positional_[taken_++]);
  return take_named(name);
}

std::optional<Value> Arguments::take_named(std::string_view name) {
  Budget::spend(named_.size());
  const auto entry =
      std::ranges::find_if(named_, [&](const auto& named) { return named.first.view() == name; });
  if (entry == named_.end()) return std::nullopt;
  std::optional<Value> value = entry->second;
  named_.erase(entry);
  return value;
}

Value Arguments::take(std::string_view name) {
  auto value = take_if_given(name);
  if (!value) throw InputError("the argument '{}' is missing", name);
  return std::move(*value);
}

std::vector<Value> Arguments::take_other_positional() {
  const auto first = positional_.begin() + static_cast<ptrdiff_t>(std::exchange(taken_, positional_.size()));
  return {first, positional_.end()};
}

std::shared_ptr<Dict> Arguments::take_other_named() {
  auto dict = make_object<Dict>();
  for (auto& [name, value] : std::exchange(named_, {})) dict->set(name, std::move(value));
  return dict;
}

Arguments Arguments::clone() const {
  Budget::spend(2 * (positional_.size() + named_.size()));
  return *this;
}

void Arguments::finish(std::string_view callee) const {
  if (taken_ < positional_.size()) throw InputError("too many arguments for '{}'", callee);
  if (!named_.empty()) throw InputError("unexpected argument '{}' for '{}'", named_[0].first.view(), callee);
}

Value make_function(std::function<Value(Arguments&)> body) { return make_object<Function>(std::move(body)); }

}  // namespace sluice::jinja
