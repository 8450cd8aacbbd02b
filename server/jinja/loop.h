// The `loop` variable, which also steps through the items. As in Jinja, a loop's condition is tested as
// late as possible, so it sees what earlier turns of the body have changed.
#pragma once

#include <functional>

#include "server/jinja/access.h"
#include "server/jinja/arguments.h"

namespace sluice::jinja {

class Loop final : public Object {
 public:
  using Condition = std::function<bool(const Value& item)>;
  using Recursion = std::function<Value(const Value& iterable)>;

  // Either function may be empty. `depth` counts from 0.
  Loop(const Value& iterable, int depth, Condition condition, Recursion recursion);

  // Moves to the next item, if there is one.
  std::optional<Value> next();

  [[nodiscard]] std::string_view type_name() const override { return "LoopContext"; }
  std::optional<Value> attribute(std::string_view name) override;
  [[nodiscard]] bool callable() const override { return true; }
  Value call(Arguments& arguments) override;

 private:
  std::optional<Value> item_at(size_t index);
  size_t length();
  Value cycle(Arguments& arguments) const;
  Value changed(Arguments& arguments);
  void drop_references() override { last_compared_ = {}; }

  Items source_;
  int depth_;
  Condition condition_;
  Recursion recursion_;
  size_t tested_ = 0;            // items of the source
  std::vector<Value> accepted_;  // those that met the condition
  size_t turn_ = 0;              // counts from 1
  Value last_compared_;
};

}  // namespace sluice::jinja
