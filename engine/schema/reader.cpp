#include "engine/schema/reader.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "engine/schema/formats.h"
#include "engine/schema/keywords.h"
#include "engine/schema/regex.h"

namespace sluice::schema {
namespace {

constexpr size_t kLargestSchema = 1 << 20;

// With one of these beside it, `unevaluatedProperties` or `unevaluatedItems` depends on other schemas.
constexpr std::array kApplicators = {"$ref", "allOf", "anyOf", "oneOf", "if", "dependentSchemas", "contains"};

class Reader {
 public:
  Reader(Algebra& algebra, const Json& json)
      : algebra_(algebra), strings_(algebra.strings), references_(json) {}

  Document read() {
    const Place& root = references_.root();
    document_.root = schema(root);
    if (root.json->contains("properties") && !root.json->contains("type")) {
      document_.root = algebra_.all_of({document_.root, algebra_.leaf({.objects = any_value().objects})});
    }
    // A list, since a chain of references may be long.
    while (!unread_.empty()) {
      const auto [name, place] = std::move(unread_.back());
      unread_.pop_back();
      algebra_.define(name, schema(place));
    }
    return std::move(document_);
  }

 private:
  const Values& any_value() const { return algebra_.any_value(); }

  SchemaId schema(const Place& place) {
    algebra_.spend(1 + place.json->size());
    if (place.json->is_boolean()) return place.json->get<bool>() ? kAnyValue : kNoValue;
    if (!place.json->is_object() && algebra_.is_for_tool()) return kAnyValue;
    if (!place.json->is_object()) {
      throw Malformed(place.path, fmt::format("expected a schema, found {}", place.json->type_name()));
    }
    if (place.json->empty()) return kAnyValue;

    Keywords keywords(algebra_, place);
    Values own = types(keywords);
    if (own.numbers != Symbol()) read_number(keywords, own.numbers);
    if (own.strings != Symbol()) read_string(keywords, own.strings);
    if (!own.arrays.empty()) read_array(keywords, own.arrays[0]);
    if (!own.objects.empty()) read_object(keywords, own.objects[0]);
    std::vector<SchemaId> parts = applicators(keywords, place);
    own.approximate = keywords.skipped_any();
    if (own.approximate || asserts_itself(*place.json)) parts.push_back(algebra_.leaf(std::move(own)));
    const SchemaId whole = algebra_.all_of(parts);
    // OpenAPI's keyword, which tool lists use and validators ignore.
    if (!algebra_.is_for_tool() || !keywords.is_true("nullable")) return whole;
    return algebra_.any_of({whole, algebra_.leaf({.literals = kNull})});
  }

  // False only if it does no more than point to other schemas, which then keep their ids.
  static bool asserts_itself(const Json& object) {
    static const std::set<std::string_view> kOthers = {"$ref",  "allOf", "anyOf",       "oneOf",  "enum",
                                                       "const", "title", "description", "default"};
    return std::ranges::any_of(object.get_ref<const Json::object_t&>(),
                               [](const auto& member) { return !kOthers.contains(member.first); });
  }

  std::vector<SchemaId> schemas(const Place& array) {
    std::vector<SchemaId> ids;
    for_each_item(array, [&](const Place& item) { ids.push_back(schema(item)); });
    return ids;
  }

  Values types(Keywords& keywords) {
    if (!keywords.has("type")) return any_value();
    Values values;
    const auto add = [&](const Place& type) { add_type(values, type); };
    keywords.read("type",
                  [&](const Place& type) { type.json->is_array() ? for_each_item(type, add) : add(type); });
    return keywords.skipped_any() ? any_value() : values;
  }

  void add_type(Values& values, const Place& type) const {
    const std::string& name = as_string(type);
    if (name == "null") {
      values.literals |= kNull;
    } else if (name == "boolean") {
      values.literals |= kTrue | kFalse;
    } else if (name == "integer") {
      if (values.numbers == Symbol()) values.numbers = algebra_.numbers.integers();
    } else if (name == "number") {
      values.numbers = any_value().numbers;
    } else if (name == "string") {
      values.strings = any_value().strings;
    } else if (name == "array") {
      values.arrays = any_value().arrays;
    } else if (name == "object") {
      values.objects = any_value().objects;
    } else {
      throw Malformed(type.path, fmt::format("'{:.40}' is not a type", name));
    }
  }

  void read_number(Keywords& keywords, Symbol& set) {
    Numbers& numbers = algebra_.numbers;
    const auto read_bounds = [&](const char* inclusive, const char* exclusive, Side side) {
      // In draft 4 the exclusive keyword is a flag on the other.
      keywords.read(inclusive, [&](const Place& bound) {
        set = numbers.intersect(set, numbers.beyond(as_decimal(bound), side, !keywords.is_true(exclusive)));
      });
      keywords.read(exclusive, [&](const Place& bound) {
        if (!bound.json->is_boolean())
          set = numbers.intersect(set, numbers.beyond(as_decimal(bound), side, false));
      });
    };
    read_bounds("minimum", "exclusiveMinimum", Side::above);
    read_bounds("maximum", "exclusiveMaximum", Side::below);
    keywords.read("multipleOf", [&](const Place& step) {
      set = numbers.intersect(set, numbers.multiples(as_decimal(step)));
    });
  }

  Symbol matching(const std::string& pattern) {
    if (!patterns_.contains(pattern)) {
      algebra_.spend(pattern.size());
      patterns_.emplace(pattern, strings_matching(strings_, pattern));
    }
    return patterns_.at(pattern);
  }

  void read_string(Keywords& keywords, Symbol& set) {
    Count length;
    keywords.read_count("minLength", length.min);
    keywords.read_count("maxLength", length.max);
    set = strings_.of_length(length.min, length.max);
    keywords.read("pattern",
                  [&](const Place& value) { set = strings_.intersect(set, matching(as_string(value))); });
    keywords.read("format", [&](const Place& value) {
      if (const auto pattern = format_pattern(as_string(value)))
        set = strings_.intersect(set, matching(*pattern));
    });
  }

  // `unevaluated` stands for `usual` where nothing else evaluates.
  static const char* keyword_for_rest(Keywords& keywords, const char* usual, const char* unevaluated) {
    if (keywords.has(usual) || keywords.is_true(unevaluated)) return usual;
    if (std::ranges::none_of(kApplicators, [&](const char* name) { return keywords.has(name); }))
      return unevaluated;
    keywords.refuse(unevaluated, "it stands beside a reference or a combinator");
    return usual;
  }

  void read_array(Keywords& keywords, ArrayShape& array) {
    const bool old_tuple = keywords.has("items") && keywords.find("items")->is_array();
    keywords.read(old_tuple ? "items" : "prefixItems",
                  [&](const Place& value) { array.prefix = schemas(value); });
    keywords.read(keyword_for_rest(keywords, old_tuple ? "additionalItems" : "items", "unevaluatedItems"),
                  [&](const Place& value) { array.rest = schema(value); });
    keywords.read_count("minItems", array.size.min);
    keywords.read_count("maxItems", array.size.max);
    if (keywords.is_true("uniqueItems")) array.unique_origin = keywords.origin("uniqueItems");

    if (!keywords.has("contains")) return;
    uint32_t least = 1;
    keywords.read_count("minContains", least);
    if (least > 1) keywords.refuse("minContains", "it is above 1");
    keywords.refuse("maxContains", "matching items are not counted");
    if (least > 0) keywords.read("contains", [&](const Place& value) { array.contains = {schema(value)}; });
    array.contains_origin = keywords.origin("contains");
  }

  // Splits the names by the patterns that they match. The last part is the names that match none.
  std::vector<OtherProperties> partition_names(const Place& patterns) {
    std::vector<OtherProperties> parts = {{strings_.plain(), kAnyValue}};
    for_each_member(patterns, [&](const std::string& pattern, const Place& value) {
      const OtherProperties matched = {matching(pattern), schema(value)};
      std::vector<OtherProperties> split;
      for (const OtherProperties& part : parts) {
        algebra_.spend(1000);  // each pattern may double the parts
        const Symbol inside = strings_.intersect(part.names, matched.names);
        const Symbol outside = inside == Symbol() ? part.names : strings_.subtract(part.names, matched.names);
        if (inside != Symbol()) split.push_back({inside, algebra_.all_of({part.value, matched.value})});
        if (outside != Symbol() || &part == &parts.back()) split.push_back({outside, part.value});
      }
      parts = std::move(split);
    });
    return parts;
  }

  void read_object(Keywords& keywords, ObjectShape& object) {
    bool knows_others = !keywords.has("patternProperties");  // if that is skipped, no name is surely another
    keywords.read("patternProperties", [&](const Place& value) {
      object.others = partition_names(value);
      knows_others = true;
    });
    keywords.read("properties", [&](const Place& properties) {
      object.listings = 1;
      for_each_member(properties, [&](const std::string& name, const Place& value) {
        // Draft 3 puts `required` in the member's own schema.
        const bool required = value.json->is_object() && Keywords(algebra_, value).is_true("required");
        object.named.set({name, algebra_.all_of({schema(value), algebra_.value_of(object, name)}), required});
      });
    });
    const char* rest = keyword_for_rest(keywords, "additionalProperties", "unevaluatedProperties");
    if (knows_others)
      keywords.read(rest, [&](const Place& value) { object.others.back().value = schema(value); });
    object.mentions_others = keywords.has(rest) || keywords.has("patternProperties");
    std::erase_if(object.others,
                  [](auto others) { return others.value == kNoValue || others.names == Symbol(); });

    keywords.read("required", [&](const Place& names) {
      if (!names.json->is_boolean()) require(object, names);
    });
    keywords.read("propertyNames", [&](const Place& value) { object.names = schema(value); });
    keywords.read_count("minProperties", object.size.min);
    keywords.read_count("maxProperties", object.size.max);
    if (object.size.min > 0) object.size_origin = keywords.origin("minProperties");
  }

  void require(ObjectShape& object, const Place& names) {
    for_each_item(names, [&](const Place& name) {
      algebra_.spend(1 + object.others.size());
      object.named.set({as_string(name), algebra_.value_of(object, as_string(name)), true});
    });
  }

  // An object that has the member `name` must have the listed ones too, or satisfy the schema.
  SchemaId dependency(const std::string& name, const Place& needed) {
    Values absent = any_value();
    absent.objects[0].named.set({name, kNoValue});
    Values present = {.objects = any_value().objects};
    present.objects[0].named.set({name, kAnyValue, true});
    if (needed.json->is_array()) require(present.objects[0], needed);
    const SchemaId also = needed.json->is_array() ? kAnyValue : schema(needed);
    return algebra_.any_of({algebra_.leaf(absent), algebra_.all_of({algebra_.leaf(present), also})});
  }

  SchemaId condition(Keywords& keywords, const Place& test) {
    SchemaId then = kAnyValue;
    SchemaId otherwise = kAnyValue;
    keywords.read("then", [&](const Place& value) { then = schema(value); });
    keywords.read("else", [&](const Place& value) { otherwise = schema(value); });
    if (then == kAnyValue && otherwise == kAnyValue) return kAnyValue;
    const SchemaId holds = schema(test);
    const SchemaId fails = algebra_.negation(holds, keywords.origin("if"));
    return algebra_.any_of({algebra_.all_of({holds, then}), algebra_.all_of({fails, otherwise})});
  }

  SchemaId reference(const Place& from, const std::string& address, const Origin& origin) {
    Place target = references_.follow(from, address);
    const auto [found, is_new] = names_.try_emplace(target.json);
    if (is_new) unread_.emplace_back(found->second = algebra_.declare(origin), std::move(target));
    return found->second;
  }

  // The keywords that apply other schemas to the same value. All of them must hold.
  std::vector<SchemaId> applicators(Keywords& keywords, const Place& place) {
    std::vector<SchemaId> parts;
    const auto add = [&](const char* keyword, const std::function<SchemaId(const Place&)>& read) {
      keywords.read(keyword, [&](const Place& value) { parts.push_back(read(value)); });
    };
    add("$ref",
        [&](const Place& value) { return reference(place, as_string(value), keywords.origin("$ref")); });
    add("allOf", [&](const Place& value) { return algebra_.all_of(schemas(value)); });
    add("anyOf", [&](const Place& value) { return algebra_.any_of(schemas(value)); });
    add("oneOf",
        [&](const Place& value) { return algebra_.one_of(schemas(value), keywords.origin("oneOf")); });
    add("not", [&](const Place& value) { return algebra_.negation(schema(value), keywords.origin("not")); });
    add("if", [&](const Place& value) { return condition(keywords, value); });
    add("const", [&](const Place& value) { return constants({value}); });
    add("enum", [&](const Place& values) {
      std::vector<Place> places;
      for_each_item(values, [&](const Place& value) { places.push_back(value); });
      return constants(places);
    });
    for (const char* keyword : {"dependencies", "dependentRequired", "dependentSchemas"}) {
      keywords.read(keyword, [&](const Place& value) {
        for_each_member(value, [&](auto& name, auto& needed) { parts.push_back(dependency(name, needed)); });
      });
    }
    for (const char* keyword : {"$dynamicRef", "$recursiveRef", "extends", "disallow", "divisibleBy"}) {
      keywords.refuse(keyword, "it is not supported");
    }
    return parts;
  }

  // A constant array or object is a shape whose parts are constants.
  SchemaId constants(const std::vector<Place>& places) {
    Values values;
    std::vector<Symbol> numbers;
    std::vector<Symbol> strings;
    algebra_.spend(places.size());
    for (const Place& place : places) {
      const Json& json = *place.json;
      if (json.is_array()) {
        const auto size = static_cast<uint32_t>(json.size());
        ArrayShape& array = values.arrays.emplace_back(ArrayShape{.rest = kNoValue, .size = {size, size}});
        for_each_item(place, [&](const Place& item) { array.prefix.push_back(constants({item})); });
      } else if (json.is_object()) {
        ObjectShape& object =
            values.objects.emplace_back(ObjectShape{.listings = 1, .mentions_others = true});
        for_each_member(place,
                        [&](auto& name, auto& value) { object.named.set({name, constants({value}), true}); });
      } else if (json.is_number()) {
        numbers.push_back(algebra_.numbers.exactly(as_decimal(place)));
        document_.constants.insert(as_decimal(place).text());
      } else if (json.is_string()) {
        strings.push_back(strings_.exactly(as_string(place)));
        document_.constants.insert('"' + strings_.spell(as_string(place)) + '"');
      } else {
        values.literals |= json.is_null() ? kNull : json.get<bool>() ? kTrue : kFalse;
      }
    }
    values.numbers = algebra_.builder().choice(numbers);
    values.strings = algebra_.builder().choice(strings);
    return algebra_.leaf(std::move(values));
  }

  Algebra& algebra_;
  const Strings& strings_;
  References references_;
  Document document_;
  std::map<const Json*, SchemaId> names_;  // of the places that are referred to
  std::vector<std::pair<SchemaId, Place>> unread_;
  std::map<std::string, Symbol> patterns_;
};

}  // namespace

Document read_document(Algebra& algebra, std::string_view text) {
  if (text.size() > kLargestSchema) throw InputError("the schema is larger than 1 MiB");
  const Json json = parse_ordered_json(text);
  return Reader(algebra, json).read();
}

}  // namespace sluice::schema
