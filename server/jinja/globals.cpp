// The global functions: Jinja's, and the two that transformers adds.
#include <array>
#include <chrono>
#include <ctime>

#include "server/jinja/builtins.h"
#include "server/jinja/printing.h"

namespace sluice::jinja {
namespace {

class Cycler final : public Object {
 public:
  explicit Cycler(std::vector<Value> items) : items_(std::move(items)) {
    if (items_.empty()) throw InputError("a cycler needs at least one item");
  }

  [[nodiscard]] std::string_view type_name() const override { return "Cycler"; }

  std::optional<Value> attribute(std::string_view name) override {
    if (name == "current") return items_[position_];
    if (name != "next" && name != "reset") return std::nullopt;
    return make_function([this, owner = shared_from_this(), resets = name == "reset"](Arguments&) {
      const size_t position = std::exchange(position_, resets ? 0 : (position_ + 1) % items_.size());
      return resets ? None{} : items_[position];
    });
  }

 private:
  std::vector<Value> items_;
  size_t position_ = 0;
};

Value new_cycler(const Value& /*self*/, Arguments& arguments) {
  return make_object<Cycler>(arguments.take_other_positional());
}

Value new_joiner(const Value& /*self*/, Arguments& arguments) {
  return make_function([separator = arguments.take("sep", Text(", ")), used = false](Arguments&) mutable {
    return std::exchange(used, true) ? separator : Text();
  });
}

Value new_dict(const Value& /*self*/, Arguments& arguments) {
  auto dict = make_object<Dict>();
  update(*dict, arguments);
  return dict;
}

Value new_namespace(const Value& /*self*/, Arguments& arguments) {
  auto space = make_object<Namespace>();
  update(*space->attributes, arguments);
  return space;
}

Value new_range(const Value& /*self*/, Arguments& arguments) {
  const Integer first = arguments.take("start").integer();
  const std::optional<Value> second = arguments.take_if_given("stop");
  const Integer stop = second ? second->integer() : first;
  const Integer step = arguments.take("step", 1).integer();
  if (step == 0) throw InputError("a range's step cannot be zero");
  std::vector<Value> numbers;
  for (Integer next = second ? first : 0; step > 0 ? next < stop : next > stop;) {
    push(numbers, next);
    if (__builtin_add_overflow(next, step, &next)) break;
  }
  return make_list(std::move(numbers), List::Kind::range);
}

Value raise_exception(const Value& /*self*/, Arguments& arguments) {
  throw Refusal(to_text(arguments.take("message")).view());
}

Value strftime_now(const Value& /*self*/, Arguments& arguments) {
  const Text format = arguments.take("format").text();
  const std::time_t now = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
  std::tm local{};
  localtime_r(&now, &local);
  const size_t room = 16 * format.size();  // "%c" is the longest conversion
  Budget::spend(room);
  std::string out(room, '\0');
  out.resize(std::strftime(out.data(), out.size(), std::string(format.view()).c_str(), &local));
  return Text(out, format.origin());
}

constexpr auto kGlobals = std::to_array<Builtin>({
    {"cycler", new_cycler},
    {"dict", new_dict},
    {"joiner", new_joiner},
    {"namespace", new_namespace},
    {"raise_exception", raise_exception},
    {"range", new_range},
    {"strftime_now", strftime_now},
});

}  // namespace

std::span<const Builtin> globals() { return kGlobals; }

}  // namespace sluice::jinja
