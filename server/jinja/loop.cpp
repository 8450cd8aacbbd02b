#include "server/jinja/loop.h"

#include "engine/error.h"
#include "server/jinja/comparison.h"

namespace sluice::jinja {

Loop::Loop(const Value& iterable, int depth, Condition condition, Recursion recursion)
    : source_(iterable), depth_(depth), condition_(std::move(condition)), recursion_(std::move(recursion)) {}

std::optional<Value> Loop::item_at(size_t index) {
  if (!condition_) return index < source_.size() ? std::optional(source_[index]) : std::nullopt;
  while (accepted_.size() <= index && tested_ < source_.size()) {
    Value item = source_[tested_++];
    if (condition_(item)) push(accepted_, std::move(item));
  }
  return index < accepted_.size() ? std::optional(accepted_[index]) : std::nullopt;
}

std::optional<Value> Loop::next() { return item_at(turn_++); }

size_t Loop::length() {
  item_at(kMaxItems);
  return condition_ ? accepted_.size() : source_.size();
}

std::optional<Value> Loop::attribute(std::string_view name) {
  if (name == "index") return turn_;
  if (name == "index0") return turn_ - 1;
  if (name == "first") return turn_ == 1;
  if (name == "last") return !item_at(turn_);
  if (name == "length") return length();
  if (name == "revindex") return static_cast<Integer>(length()) - turn_ + 1;
  if (name == "revindex0") return static_cast<Integer>(length()) - turn_;
  if (name == "previtem") return turn_ > 1 ? item_at(turn_ - 2) : std::nullopt;
  if (name == "nextitem") return item_at(turn_);
  if (name == "depth") return depth_ + 1;
  if (name == "depth0") return depth_;
  if (name != "cycle" && name != "changed") return std::nullopt;
  return make_function([this, owner = shared_from_this(), cycles = name == "cycle"](Arguments& arguments) {
    return cycles ? cycle(arguments) : changed(arguments);
  });
}

Value Loop::cycle(Arguments& arguments) const {
  const std::vector<Value> choices = arguments.take_other_positional();
  if (choices.empty()) throw InputError("loop.cycle needs at least one item");
  return choices[(turn_ - 1) % choices.size()];
}

Value Loop::changed(Arguments& arguments) {
  may_form_cycle();
  const Value values = make_list(arguments.take_other_positional());
  return !equal(std::exchange(last_compared_, values), values);
}

Value Loop::call(Arguments& arguments) {
  if (!recursion_) throw InputError("only a loop marked 'recursive' can be called");
  return recursion_(arguments.take("iterable"));
}

}  // namespace sluice::jinja
