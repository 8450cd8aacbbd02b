#include "engine/schema/json_schema.h"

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
      : algebra(builder, escapes, options.use),
        document(read_document(algebra, text)),
        writer(algebra, document, options) {}

  const std::vector<ObjectShape>& objects() { return algebra.normalise(document.root).objects; }

  // Throws InputError if nothing satisfies the schema.
  Symbol root(SchemaUse use) {
    GrammarBuilder& builder = algebra.builder();
    const Symbol symbol = use == SchemaUse::arguments ? writer.value(Values{.objects = objects()})
                                                      : writer.value(document.root);
    if (builder.is_nothing(symbol)) throw InputError("no value that can be written satisfies the schema");
    if (writer.has_recursed()) builder.compile(symbol);  // which throws if the recursion can never end
    return symbol;
  }

  Algebra algebra;
  Document document;
  Writer writer;
};

Symbol add_value(GrammarBuilder& builder, std::string_view text, SchemaOptions options) {
  const Ration ration(builder);
  return Compilation(builder, text, options).root(options.use);
}

// Reads a schema twice, since a string is spelled in one way within quotes and in another without. Both
// readings have the same shapes and members, in the same order.
class SignatureReader {
 public:
  SignatureReader(GrammarBuilder& builder, std::string_view text, SchemaOptions options)
      : builder_(builder),
        quoted_(builder, text, options, options.raw_quote.empty() ? Escapes::json : Escapes::none),
        raw_(builder, text, options, Escapes::none) {}

  std::vector<Signature> read() {
    require_same_size(quoted_.objects(), raw_.objects());
    std::vector<Signature> signatures;
    signatures.reserve(raw_.objects().size());
    for (size_t i = 0; i < raw_.objects().size(); ++i) {
      signatures.push_back(signature(quoted_.objects()[i], raw_.objects()[i]));
    }
    if (quoted_.writer.has_recursed()) quoted_.root(SchemaUse::arguments);  // for its check
    return signatures;
  }

 private:
  static constexpr size_t kStepsForParameter = 100;  // so a schema has at most 10,000, over all its shapes

  // They differ only if one reading met a limit on work that the other did not.
  static void require_same_size(const auto& quoted, const auto& raw) {
    if (quoted.size() != raw.size()) throw InputError("the schema is too complex");
  }

  Signature signature(const ObjectShape& quoted, const ObjectShape& raw) {
    Signature signature{.least = raw.size.min, .most = raw.size.max};
    for (const Property& property : quoted.named) {
      const SchemaId schema = quoted_.writer.allows_name(quoted, property.name) ? property.value : kNoValue;
      if (!property.required && builder_.is_nothing(quoted_.writer.value(schema))) continue;
      Parameter& named = signature.parameters.emplace_back(
          parameter(schema, schema == kNoValue ? kNoValue : raw_.algebra.value_of(raw, property.name)));
      named.name = property.name;
      if (property.required) named.occurs = Occurs::once;
    }
    const std::vector<OtherProperties> others = quoted_.writer.other_members(quoted);
    const std::vector<OtherProperties> raw_others = raw_.writer.other_members(raw);
    require_same_size(others, raw_others);
    for (size_t i = 0; i < others.size(); ++i) {
      Parameter& unnamed = signature.parameters.emplace_back(parameter(others[i].value, raw_others[i].value));
      unnamed.other_names = raw_others[i].names;
      unnamed.occurs = Occurs::any_number;
    }
    return signature;
  }

  Parameter parameter(SchemaId quoted, SchemaId raw) {
    quoted_.algebra.spend(kStepsForParameter);
    // A schema that cannot be reduced allows anything.
    Values others = quoted_.algebra.any_value();
    Symbol raw_string = raw_.algebra.strings.all();
    quoted_.algebra.enforce({}, [&] {
      others = quoted_.algebra.normalise(quoted);
      raw_string = raw_.algebra.normalise(raw).strings;
    });
    others.strings = builder_.nothing();
    return {.value = quoted_.writer.value(quoted),
            .raw_string = raw_string,
            .non_string = quoted_.writer.value(others),
            .literal = quoted_.writer.value(Values{.literals = others.literals})};
  }

  GrammarBuilder& builder_;
  Compilation quoted_;
  Compilation raw_;
};

}  // namespace

Symbol add_json_schema(GrammarBuilder& builder, std::string_view schema, SchemaOptions options) {
  if (options.use == SchemaUse::arguments) {
    try {
      return add_value(builder, schema, options);
    } catch (const InputError&) {
      return add_value(builder, "true", options);
    }
  }
  // A lenient reading cannot tell a negation that is narrowed from one with a skipped keyword, and gives up
  // on both. So it is only the second try.
  try {
    return add_value(builder, schema, {SchemaUse::strict_reply, options.literals, options.raw_quote});
  } catch (const Refusal&) {
    if (options.use == SchemaUse::strict_reply) throw;
    return add_value(builder, schema, options);
  }
}

std::shared_ptr<const Grammar> compile_json_schema(std::string_view schema, SchemaUse use) {
  GrammarBuilder builder;
  return builder.compile(
      builder.sequence({whitespace(builder), add_json_schema(builder, schema, {.use = use})}));
}

std::vector<Signature> add_signatures(GrammarBuilder& builder, std::string_view schema, Literals literals,
                                      std::string_view raw_quote) {
  try {
    const Ration ration(builder);
    return SignatureReader(builder, schema, {SchemaUse::arguments, literals, raw_quote}).read();
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace sluice
