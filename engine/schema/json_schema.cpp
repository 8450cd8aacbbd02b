#include "engine/schema/json_schema.h"

#include <algorithm>

#include "engine/schema/writer.h"

namespace sluice {
namespace {

using namespace schema;

// Holds one schema to a share of the builder's work, so that a tool's cannot spoil the grammar of a whole
// list.
class Ration {
 public:
  explicit Ration(GrammarBuilder& builder) : builder_(builder) { builder.limit_steps(kSteps); }
  Ration(const Ration&) = delete;
  Ration& operator=(const Ration&) = delete;
  ~Ration() { builder_.limit_steps(kUnbounded); }

 private:
  static constexpr uint32_t kSteps = 3'000'000;

  GrammarBuilder& builder_;
};

// A schema, read and ready to be written.
struct Compilation {
  Compilation(GrammarBuilder& builder, std::string_view text, SchemaOptions options,
              Escapes escapes = Escapes::json)
      : algebra(builder, escapes, options.use == SchemaUse::arguments),
        document(read_document(algebra, text)),
        writer(algebra, document, options) {}

  const std::vector<ObjectShape>& objects() { return algebra.normalise(document.root).objects; }

  // All that any of the root's objects allows under the name.
  SchemaId member(const std::string& name) {
    std::vector<SchemaId> options;
    algebra.spend(objects().size());
    for (const ObjectShape& object : objects()) {
      if (const Property* property = object.named.find(name)) options.push_back(property->value);
    }
    return algebra.any_of(options);
  }

  Algebra algebra;
  Document document;
  Writer writer;
};

Symbol add_value(GrammarBuilder& builder, std::string_view text, SchemaOptions options) {
  const Ration ration(builder);
  Compilation compilation(builder, text, options);
  Writer& writer = compilation.writer;
  const Symbol symbol = options.use == SchemaUse::reply
                            ? writer.value(compilation.document.root)
                            : writer.value(Values{.objects = compilation.objects()});
  if (builder.is_nothing(symbol)) throw InputError("no value that can be written satisfies the schema");
  if (writer.has_recursed()) builder.compile(symbol);  // which throws if the recursion can never end
  return symbol;
}

std::vector<Parameter> read_parameters(GrammarBuilder& builder, std::string_view text,
                                       SchemaOptions options) {
  const Ration ration(builder);
  Compilation quoted(builder, text, options, options.raw_quote.empty() ? Escapes::json : Escapes::none);
  Compilation raw(builder, text, options, Escapes::none);
  Properties named;
  for (const ObjectShape& object : quoted.objects()) {
    for (const Property& property : object.named) named.set(property);
  }
  std::vector<Parameter> parameters;
  for (const Property& property : named) {
    const auto requires_it = [&](const ObjectShape& object) {
      const Property* own = object.named.find(property.name);
      return own != nullptr && own->required;
    };
    const SchemaId schema = quoted.member(property.name);
    Parameter parameter = {.name = property.name,
                           .required = std::ranges::all_of(quoted.objects(), requires_it),
                           .value = quoted.writer.value(schema)};
    if (builder.is_nothing(parameter.value)) continue;

    // A schema that cannot be reduced allows anything.
    Values others = quoted.algebra.any_value();
    parameter.raw_string = raw.algebra.strings.all();
    quoted.algebra.enforce({}, [&] {
      others = quoted.algebra.normalise(schema);
      parameter.raw_string = raw.algebra.normalise(raw.member(property.name)).strings;
    });
    others.strings = builder.nothing();
    parameter.non_string = quoted.writer.value(others);
    parameter.may_be_string = !builder.is_nothing(parameter.raw_string);
    parameter.may_be_other = !builder.is_nothing(parameter.non_string);
    parameters.push_back(std::move(parameter));
  }
  return parameters;
}

}  // namespace

Symbol add_json_schema(GrammarBuilder& builder, std::string_view schema, SchemaOptions options) {
  try {
    return add_value(builder, schema, options);
  } catch (const InputError&) {
    if (options.use == SchemaUse::reply) throw;
    return add_value(builder, "true", options);
  }
}

std::shared_ptr<const Grammar> compile_json_schema(std::string_view schema) {
  GrammarBuilder builder;
  return builder.compile(builder.sequence({whitespace(builder), add_json_schema(builder, schema)}));
}

std::vector<Parameter> add_parameters(GrammarBuilder& builder, std::string_view schema, Literals literals,
                                      std::string_view raw_quote) {
  try {
    return read_parameters(builder, schema, {SchemaUse::arguments, literals, raw_quote});
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace sluice
