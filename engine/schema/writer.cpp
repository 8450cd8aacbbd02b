#include "engine/schema/writer.h"

#include <algorithm>

namespace sluice::schema {
namespace {

constexpr uint32_t kDeepestIndent = 32;

uint32_t less(uint32_t count, size_t taken) {
  return count == kUnbounded ? count : count - std::min<size_t>(count, taken);
}

// A name that needs no quotes, since it has none of the punctuation around it.
Symbol bare_name(GrammarBuilder& builder) {
  std::vector<CharacterRange> punctuation = {{0, ' ' - 1}};
  for (const char32_t mark : std::u32string_view(U"\"'{}[](),:=<")) punctuation.push_back({mark, mark});
  return builder.repeat(builder.characters_except(punctuation), 1);
}

}  // namespace

Symbol whitespace(GrammarBuilder& builder) {
  const Symbol indent = builder.repeat(builder.characters({{' ', ' '}, {'\t', '\t'}}), 0, kDeepestIndent);
  return builder.choice(
      {builder.literal(""), builder.literal(" "), builder.sequence({builder.literal("\n"), indent})});
}

Writer::Writer(Algebra& algebra, const Document& document, SchemaOptions options)
    : algebra_(algebra),
      builder_(algebra.builder()),
      document_(document),
      options_(options),
      space_(whitespace(builder_)),
      comma_(builder_.sequence({builder_.literal(","), space_})) {}

Symbol Writer::value(SchemaId schema) {
  const auto [found, is_new] = symbols_.try_emplace(schema);
  std::optional<Symbol>& known = found->second;
  if (!is_new) {
    has_recursed_ |= !known && schema != kAnyValue;
    if (!known) known = builder_.declare();
    return *known;
  }
  Symbol symbol;
  const bool written = algebra_.enforce({}, [&] {
    const Descent descent(depth_);
    symbol = value(algebra_.normalise(schema));
  });
  if (!written && schema != kAnyValue) symbol = value(kAnyValue);
  if (known) builder_.define(*known, symbol);
  return known ? *known : known.emplace(symbol);
}

Symbol Writer::value(const Values& values) {
  std::vector<Symbol> options = {algebra_.numbers.writable(values.numbers), quoted(values.strings)};
  if ((values.literals & kNull) != 0) options.push_back(literal("null", "None"));
  if ((values.literals & kTrue) != 0) options.push_back(literal("true", "True"));
  if ((values.literals & kFalse) != 0) options.push_back(literal("false", "False"));
  for (const ArrayShape& shape : values.arrays) options.push_back(array(shape));
  for (const ObjectShape& shape : values.objects) options.push_back(object(shape));
  return builder_.choice(options);
}

// The templates that write calls in Python still write objects in JSON, so models know both spellings.
Symbol Writer::literal(std::string_view json, std::string_view python) {
  if (options_.literals == Literals::json) return builder_.literal(json);
  return builder_.choice({builder_.literal(json), builder_.literal(python)});
}

Symbol Writer::quoted(Symbol content) {
  const std::string raw(options_.raw_quote);
  if (!raw.empty()) content = builder_.intersection(content, builder_.text_without({raw}));
  const Symbol quote = builder_.literal(raw.empty() ? "\"" : raw);
  const Symbol usual = builder_.sequence({quote, content, quote});
  return options_.literals == Literals::json ? usual : builder_.choice({usual, single_quoted(content)});
}

// Free text may have Python's escape, a bare double quote and a bare line break. Other strings keep JSON's.
Symbol Writer::single_quoted(Symbol content) {
  const Strings& strings = algebra_.strings;
  const Symbol quote = builder_.literal("'");
  const Symbol character =
      builder_.choice({builder_.difference(strings.of_length(1, 1), quote), builder_.literal("\\'"),
                       builder_.literal("\""), builder_.literal("\n")});
  const Symbol inside = content == strings.all()
                            ? builder_.repeat(character, 0)
                            : builder_.intersection(content, builder_.text_without({"'"}));
  return builder_.sequence({quote, inside, quote});
}

// A list is one item or more.
Symbol Writer::enclosed(char opening, Symbol list, bool may_be_empty, char closing) {
  const Symbol inside = builder_.sequence({list, space_});
  return builder_.sequence({builder_.literal({&opening, 1}), space_,
                            may_be_empty ? builder_.optional(inside) : inside,
                            builder_.literal({&closing, 1})});
}

Symbol Writer::list_of(Symbol item, Count count) {
  if (count.max == 0) return builder_.nothing();
  const Symbol more = builder_.sequence({comma_, item});
  return builder_.sequence({item, builder_.repeat(more, less(count.min, 1), less(count.max, 1))});
}

Symbol Writer::array(const ArrayShape& shape) {
  algebra_.spend(1 + shape.prefix.size());
  if (shape.size.min > shape.size.max) return builder_.nothing();
  std::optional<Symbol> items;
  if (!shape.unique_origin.empty() && shape.size.max > 1) {
    algebra_.enforce(shape.unique_origin, [&] { items = distinct_items(shape); });
  }
  if (!items && !shape.contains.empty()) {
    algebra_.enforce(shape.contains_origin, [&] { items = items_containing(shape); });
  }
  return enclosed('[', items ? *items : items_in_order(shape), shape.size.min == 0 && shape.contains.empty(),
                  ']');
}

Symbol Writer::items_in_order(const ArrayShape& shape) {
  const size_t fixed = std::min<size_t>(shape.prefix.size(), shape.size.max);
  const Count rest = {less(shape.size.min, fixed), less(shape.size.max, fixed)};
  Symbol items = rest.max == 0 ? builder_.nothing() : list_of(value(shape.rest), rest);
  for (size_t i = fixed; i-- > 0;) {
    const Symbol more = builder_.sequence({comma_, items});
    items =
        builder_.sequence({value(shape.prefix[i]), i + 1 < shape.size.min ? more : builder_.optional(more)});
  }
  return items;
}

// The items must come from the document's constants, each of which is then a member that occurs at most once.
Symbol Writer::distinct_items(const ArrayShape& shape) {
  const Values& allowed = algebra_.normalise(shape.rest);
  if (!shape.prefix.empty() || !shape.contains.empty() || !allowed.arrays.empty() ||
      !allowed.objects.empty()) {
    throw InputError("its items are not all from one `enum` of scalars");
  }
  const Symbol item = value(allowed);
  std::vector<Symbol> choices;
  for (const uint8_t literal : {kNull, kTrue, kFalse}) {
    if ((allowed.literals & literal) != 0) choices.push_back(value(Values{.literals = literal}));
  }
  algebra_.spend(4 * document_.constants.size());
  for (const std::string& constant : document_.constants) {
    const bool is_string = constant.starts_with('"');
    const std::string text = is_string ? constant.substr(1, constant.size() - 2) : constant;
    if (!builder_.matches(is_string ? allowed.strings : item, text)) continue;
    choices.push_back(is_string ? quoted(builder_.literal(text)) : builder_.literal(text));
  }
  if (!builder_.is_nothing(builder_.difference(item, builder_.choice(choices)))) {
    throw InputError("its items are not all from one `enum` of strings or integers");
  }
  std::vector<Member> members;
  members.reserve(choices.size());
  for (const Symbol choice : choices) members.push_back({choice, Occurs::at_most_once});
  return builder_.any_order(members, comma_, std::max(shape.size.min, 1U), shape.size.max);
}

Symbol Writer::items_containing(const ArrayShape& shape) {
  if (!shape.prefix.empty() || shape.contains.size() > 1) {
    throw InputError("it stands beside a tuple or another `contains`");
  }
  const Symbol wanted = value(algebra_.all_of({shape.rest, shape.contains[0]}));
  return builder_.any_order({{wanted, Occurs::once}, {value(shape.rest), Occurs::any_number}}, comma_,
                            shape.size.min, shape.size.max);
}

Symbol Writer::member(Symbol name, SchemaId schema) {
  if (builder_.is_nothing(name)) return name;
  const Symbol key =
      options_.raw_quote.empty() ? quoted(name) : builder_.intersection(name, bare_name(builder_));
  return builder_.sequence({key, builder_.literal(":"), space_, value(schema)});
}

bool Writer::allows_name(const ObjectShape& shape, const std::string& name) {
  return algebra_.strings.contains(algebra_.normalise(shape.names).strings, name);
}

std::vector<OtherProperties> Writer::other_members(const ObjectShape& shape) {
  const bool closed = options_.use == SchemaUse::arguments && shape.listings > 0 && !shape.mentions_others;
  if (closed || shape.others.empty()) return {};
  const Strings& strings = algebra_.strings;
  std::vector<Symbol> names;
  for (const Property& property : shape.named) names.push_back(strings.exactly(property.name));
  const Symbol taken = builder_.choice(names);
  const Symbol allowed = algebra_.normalise(shape.names).strings;
  std::vector<OtherProperties> members = shape.others;
  for (OtherProperties& others : members) {
    others.names = strings.subtract(strings.intersect(others.names, allowed), taken);
  }
  return members;
}

// An object of fixed members keeps its order, as OpenAI promises, so that a schema can ask for reasons first.
Symbol Writer::named_members(const ObjectShape& shape, const std::vector<Member>& members) {
  if (members.empty()) return builder_.nothing();
  if (shape.listings != 1 || !shape.others.empty() ||
      !std::ranges::all_of(shape.named, &Property::required)) {
    return builder_.any_order(members, comma_, 1);
  }
  std::vector<Symbol> parts;
  for (const Member& member : members) parts.insert(parts.end(), {member.symbol, comma_});
  parts.pop_back();
  return builder_.sequence(parts);
}

Symbol Writer::object(const ObjectShape& shape) {
  algebra_.spend(1 + shape.named.size() + shape.others.size());
  std::vector<Member> members;
  uint32_t required = 0;
  for (const Property& property : shape.named) {
    const Symbol name =
        allows_name(shape, property.name) ? algebra_.strings.exactly(property.name) : Symbol();
    members.push_back(
        {member(name, property.value), property.required ? Occurs::once : Occurs::at_most_once});
    required += property.required ? 1 : 0;
  }
  std::vector<Symbol> unnamed;
  for (const OtherProperties& others : other_members(shape))
    unnamed.push_back(member(others.names, others.value));
  const Symbol other = builder_.choice(unnamed);
  const bool has_others = !builder_.is_nothing(other);
  const bool may_be_empty = required == 0 && shape.size.min == 0;

  const bool is_counted =
      shape.size.min > std::max(required, 1U) || shape.size.max < (has_others ? kUnbounded : members.size());
  if (is_counted || options_.use == SchemaUse::arguments) {
    if (has_others && shape.size.min > required + 1 && !algebra_.lenient()) {
      throw Refusal(shape.size_origin, "members that the schema does not name could repeat a name");
    }
    if (has_others) members.push_back({other, Occurs::any_number});
    const Symbol list = builder_.any_order(members, comma_, std::max(shape.size.min, 1U), shape.size.max);
    return enclosed('{', list, may_be_empty, '}');
  }

  // Others come last, or a model that has not seen the schema would write them and never the required ones.
  const Symbol named = named_members(shape, members);
  const Symbol first = required == 0 ? builder_.choice({named, other}) : named;
  const Symbol list = builder_.sequence({first, builder_.repeat(builder_.sequence({comma_, other}), 0)});
  return enclosed('{', list, may_be_empty, '}');
}

}  // namespace sluice::schema
