#include "server/jinja/builtins.h"

#include <algorithm>

namespace sluice::jinja {
namespace {

const Builtin* find_in(std::span<const Builtin> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Builtin::name);
  return found == table.end() ? nullptr : &*found;
}

}  // namespace

Value Builtin::call(const Value& self, Arguments& arguments) const {
  const Nesting nesting;
  Value result = function(self, arguments);
  arguments.finish(name);
  return result;
}

const Builtin* find_filter(std::string_view name) {
  for (const auto table : {text_filters(), layout_filters(), number_filters(), collection_filters()}) {
    if (const Builtin* filter = find_in(table, name)) return filter;
  }
  return nullptr;
}

const Builtin* find_test(std::string_view name) { return find_in(predicates(), name); }
const Builtin* find_global(std::string_view name) { return find_in(globals(), name); }

const Builtin* find_method(const Value& receiver, std::string_view name) {
  if (receiver.if_dict() != nullptr) return find_in(dict_methods(), name);
  if (receiver.is<Text>()) return find_in(string_methods(), name);
  const List* list = receiver.if_list();
  if (list == nullptr || !list->is_indexed()) return nullptr;
  const bool allowed = list->kind == List::Kind::list || name == "index" || name == "count";
  return allowed ? find_in(list_methods(), name) : nullptr;
}

const Builtin& require_filter(std::string_view name) {
  const Builtin* filter = find_filter(name);
  if (filter == nullptr) throw InputError("there is no filter named '{}'", name);
  return *filter;
}

const Builtin& require_test(std::string_view name) {
  const Builtin* test = find_test(name);
  if (test == nullptr) throw InputError("there is no test named '{}'", name);
  return *test;
}

std::optional<Value> Namespace::attribute(std::string_view name) {
  const Value* value = attributes->find(name);
  return value ? std::optional(*value) : std::nullopt;
}

}  // namespace sluice::jinja
