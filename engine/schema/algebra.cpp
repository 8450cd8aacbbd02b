// Builds terms and reduces their combinators. What that takes of arrays and objects is in shapes.cpp.
#include "engine/schema/algebra.h"

#include <algorithm>
#include <utility>

namespace sluice::schema {
namespace {

constexpr int64_t kMostSteps = 1'000'000;
constexpr int kDeepest = 500;

}  // namespace

Descent::Descent(int& depth) : depth_(depth) {
  if (depth_ == kDeepest) throw InputError("the schema and its references nest more than {} deep", kDeepest);
  ++depth_;
}

Algebra::Algebra(GrammarBuilder& builder, Escapes escapes, SchemaUse use)
    : strings(builder, escapes), numbers(builder), use_(use), steps_left_(kMostSteps) {
  leaf({.literals = kNull | kTrue | kFalse,
        .numbers = numbers.all(),
        .strings = strings.all(),
        .arrays = {ArrayShape()},
        .objects = {ObjectShape{.others = {{strings.plain(), kAnyValue}}}}});
  leaf({});
}

void Algebra::spend(size_t steps) {
  steps_left_ -= static_cast<int64_t>(steps);
  if (steps_left_ < 0) throw InputError("the schema is too complex: it takes more than {} steps", kMostSteps);
}

bool Algebra::enforce(const Origin& origin, const std::function<void()>& work) const {
  try {
    work();
    return true;
  } catch (const Malformed&) {
    if (!is_for_tool()) throw;
  } catch (const Cycle&) {
    if (!lenient() || probes_ > 0) throw;
  } catch (const Refusal&) {
    if (!lenient()) throw;
  } catch (const InputError& error) {
    if (lenient() ? steps_left_ < 0 : origin.empty()) throw;  // with no steps left, nothing can be enforced
    if (!lenient()) throw Refusal(origin, error.what());
  }
  return false;
}

SchemaId Algebra::leaf(Values values) {
  spend(4);
  terms_.push_back({.values = std::move(values)});
  return terms_.size() - 1;
}

// Equal terms share an id, so that the intersection of two recursive schemas recurs too.
SchemaId Algebra::intern(Kind kind, std::vector<SchemaId> parts, const Origin& origin) {
  spend(1 + parts.size());
  const auto [found, is_new] = ids_.try_emplace({kind, parts}, terms_.size());
  if (is_new) terms_.push_back({.kind = kind, .parts = std::move(parts), .origin = origin});
  return found->second;
}

SchemaId Algebra::all_of(const std::vector<SchemaId>& parts) {
  std::vector<SchemaId> flat;
  for (const SchemaId part : parts) {
    if (part == kNoValue) return kNoValue;
    if (const Term& term = terms_[part]; term.kind == Kind::all_of) {
      spend(term.parts.size());
      flat.insert(flat.end(), term.parts.begin(), term.parts.end());
    } else if (part != kAnyValue) {
      flat.push_back(part);
    }
  }
  std::ranges::sort(flat);
  flat.erase(std::unique(flat.begin(), flat.end()), flat.end());
  if (flat.size() < 2) return flat.empty() ? kAnyValue : flat[0];
  return intern(Kind::all_of, std::move(flat));
}

SchemaId Algebra::any_of(std::vector<SchemaId> parts) {
  if (std::ranges::count(parts, kAnyValue) > 0) return kAnyValue;
  return parts.size() == 1 ? parts[0] : intern(Kind::any_of, std::move(parts));
}

SchemaId Algebra::one_of(std::vector<SchemaId> parts, const Origin& origin) {
  return parts.size() == 1 ? parts[0] : intern(Kind::one_of, std::move(parts), origin);
}

SchemaId Algebra::negation(SchemaId part, const Origin& origin) {
  if (part == kAnyValue || part == kNoValue) return part == kAnyValue ? kNoValue : kAnyValue;
  if (terms_[part].kind == Kind::negation) return terms_[part].parts[0];
  return intern(Kind::negation, {part}, origin);
}

SchemaId Algebra::declare(const Origin& origin) {
  terms_.push_back({.kind = Kind::name, .parts = {kAnyValue}, .origin = origin});
  return terms_.size() - 1;
}

void Algebra::define(SchemaId name, SchemaId body) { terms_[name].parts = {body}; }

const Values& Algebra::normalise(SchemaId schema) {
  Term& term = terms_[schema];
  if (term.values) return *term.values;
  // Every cycle passes through a name.
  if (term.in_progress && term.kind == Kind::name) {
    throw Cycle(term.origin, "it leads back to itself, with no array or object in between");
  }
  const Descent descent(depth_);
  const bool was_in_progress = std::exchange(term.in_progress, true);
  try {
    Values values = reduce(term);
    if (!term.values) term.values = std::move(values);
  } catch (...) {
    term.in_progress = was_in_progress;
    throw;
  }
  return *term.values;
}

Values Algebra::reduce(const Term& term) {
  if (term.kind == Kind::all_of) return reduce_all_of(term.parts);
  if (term.kind == Kind::one_of) return reduce_one_of(term);
  if (term.kind == Kind::negation) {
    Values values = any_value();
    exclude(values, term);
    return values;
  }
  std::vector<const Values*> sets;
  sets.reserve(term.parts.size());
  for (const SchemaId part : term.parts) sets.push_back(&normalise(part));
  return unite(sets);
}

Values Algebra::unite(const std::vector<const Values*>& sets) {
  Values united;
  std::vector<Symbol> all_numbers;
  std::vector<Symbol> all_strings;
  for (const Values* set : sets) {
    spend(1 + set->arrays.size() + set->objects.size());
    for (const ObjectShape& object : set->objects) spend(object.named.size());
    united.literals |= set->literals;
    all_numbers.push_back(set->numbers);
    all_strings.push_back(set->strings);
    united.arrays.insert(united.arrays.end(), set->arrays.begin(), set->arrays.end());
    united.objects.insert(united.objects.end(), set->objects.begin(), set->objects.end());
    united.approximate |= set->approximate;
  }
  const auto choice = [&](const std::vector<Symbol>& options, Symbol whole) {
    return std::ranges::count(options, whole) > 0 ? whole : builder().choice(options);
  };
  united.numbers = choice(all_numbers, numbers.all());
  united.strings = choice(all_strings, strings.all());
  return united;
}

// Negations come last: subtracting from a narrow set leaves fewer shapes, and loses less, than a complement.
Values Algebra::reduce_all_of(const std::vector<SchemaId>& parts) {
  Values values = any_value();
  for (const SchemaId part : parts) {
    if (terms_[part].kind == Kind::negation) continue;
    if (!enforce(terms_[part].origin, [&] { values = intersect(values, normalise(part)); })) {
      values.approximate = true;
    }
  }
  for (const SchemaId part : parts) {
    if (terms_[part].kind == Kind::negation) exclude(values, terms_[part]);
  }
  return values;
}

void Algebra::exclude(Values& values, const Term& negation) {
  const bool excluded = enforce(negation.origin, [&] {
    const Values& unwanted = normalise(negation.parts[0]);
    subtract_shapes(values, unwanted, negation.origin);
    values.literals &= ~unwanted.literals;
    values.numbers = numbers.subtract(values.numbers, unwanted.numbers);
    values.strings = strings.subtract(values.strings, unwanted.strings);
  });
  if (!excluded) values.approximate = true;
}

// Scalars are those of any option, less those that two have. Shapes are taken from each other in pairs.
Values Algebra::reduce_one_of(const Term& term) {
  std::vector<Values> options;
  options.reserve(term.parts.size());
  for (const SchemaId part : term.parts) options.push_back(unite({&normalise(part)}));

  Values seen;
  Values twice;
  const bool separated = enforce(term.origin, [&] {
    for (size_t i = 0; i < options.size(); ++i) {
      Values& option = options[i];
      twice.literals |= seen.literals & option.literals;
      twice.numbers = builder().choice({twice.numbers, numbers.intersect(seen.numbers, option.numbers)});
      twice.strings = builder().choice({twice.strings, strings.intersect(seen.strings, option.strings)});
      const Values scalars = {option.literals, option.numbers, option.strings};
      seen = unite({&seen, &scalars});
      for (size_t other = 0; other < options.size(); ++other) {
        if (other != i) subtract_shapes(option, normalise(term.parts[other]), term.origin);
      }
    }
  });

  std::vector<const Values*> sets;
  sets.reserve(options.size());
  for (const Values& option : options) sets.push_back(&option);
  Values values = unite(sets);
  values.approximate |= !separated;
  if (!separated) return values;
  values.literals &= ~twice.literals;
  values.numbers = numbers.subtract(values.numbers, twice.numbers);
  values.strings = strings.subtract(values.strings, twice.strings);
  return values;
}

}  // namespace sluice::schema
