#include "server/chat/reply_grammar.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <tuple>

#include "engine/grammar/grammar.h"
#include "engine/schema/json_schema.h"
#include "server/text.h"

namespace sluice {
namespace {

using Style = ArgumentFormat::Style;
using GrammarPointer = std::shared_ptr<const Grammar>;

constexpr uint32_t kMostSpacesWritten = 6;  // in one gap; two gaps together stay within kMostSpaces
constexpr uint32_t kMostDigits = 6;
constexpr size_t kRememberedRules = 8;

class ReplyGrammar {
 public:
  ReplyGrammar(const ReplyFormat& format, const ReplyDemands& demands) : format_(format), demands_(demands) {}

  ReplyRules build() {
    const Symbol calls = calls_after_opening();
    std::vector<Symbol> answers = {sequence({any_of(format_.calls.openings), calls})};
    const bool is_free = !demands_.must_call && !demands_.content_schema;
    if (is_free) {
      const Symbol text = free_text();
      answers.push_back(sequence({text, builder_.optional(sequence({any_of(late_openings()), calls}))}));
      answers.push_back(
          sequence({phrase(format_.thinking.opening), builder_.text_without({closing_of_thinking()})}));
    } else if (!demands_.must_call) {
      answers.push_back(content_of_schema(*demands_.content_schema));
    }
    const Symbol thoughts =
        sequence({phrase(format_.thinking.opening), builder_.text_through(closing_of_thinking())});
    const uint32_t most_thoughts = is_free ? kUnbounded : demands_.may_think ? 1 : 0;
    const Symbol reply = sequence({builder_.repeat(thoughts, 0, most_thoughts), builder_.choice(answers)});
    if (!other_values_.empty()) *other_values_grammar_ = builder_.compile(builder_.choice(other_values_));
    return {builder_.compile(reply), std::move(toolbox_)};
  }

 private:
  Symbol sequence(const std::vector<Symbol>& parts) { return builder_.sequence(parts); }
  Symbol literal(std::string_view text) { return builder_.literal(text); }
  Symbol space_character() {
    return builder_.characters({{' ', ' '}, {'\n', '\n'}, {'\t', '\t'}, {'\r', '\r'}});
  }
  Symbol name_character() {
    return builder_.characters({{'-', '.'}, {'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}});
  }
  Symbol gap() { return builder_.repeat(space_character(), 0, kMostSpacesWritten); }
  std::string closing_of_thinking() const { return std::string(trim(format_.thinking.closing)); }

  // As match_phrase reads it: with a gap before it, and none after.
  Symbol phrase(std::string_view text) { return phrase_with(gap(), text); }

  Symbol phrase_with(Symbol space, std::string_view text) {
    const Symbol digit = builder_.characters({{'0', '9'}});
    const Symbol letter_or_digit = builder_.characters({{'0', '9'}, {'a', 'z'}, {'A', 'Z'}});
    std::vector<Symbol> parts;
    for (const std::string& word : split_list(text, " \n\t")) {
      parts.push_back(space);
      for (std::string_view rest = word; !rest.empty();) {
        const size_t fixed = std::min({rest.find(kAnyId), rest.find(kAnyNumber), rest.size()});
        parts.push_back(fixed > 0           ? literal(rest.substr(0, fixed))
                        : rest[0] == kAnyId ? builder_.repeat(letter_or_digit, kCallIdSize, kCallIdSize)
                                            : builder_.repeat(digit, 1, kMostDigits));
        rest.remove_prefix(std::max<size_t>(fixed, 1));
      }
    }
    return sequence(parts);
  }

  Symbol any_of(const Phrases& phrases) {
    std::vector<Symbol> options;
    for (const std::string& text : phrases) options.push_back(phrase(text));
    return builder_.choice(options);
  }

  // Those that can end content.
  Phrases late_openings() const {
    Phrases openings;
    if (!format_.calls.late_opening.empty()) openings.push_back(format_.calls.late_opening);
    for (const std::string& opening : format_.calls.openings) {
      if (!format_.content.closing.empty()) openings.push_back(format_.content.closing + " " + opening);
    }
    return openings;
  }

  // What commits a reply to a call: a marker that means nothing else, or else the opening and a tool's name.
  Symbol trigger(const std::string& opening) {
    if (const std::string_view marker = call_marker(format_, opening); !marker.empty())
      return literal(marker);
    std::vector<Symbol> names;
    names.reserve(demands_.tools.size());
    for (const Tool& tool : demands_.tools) names.push_back(literal(tool.name));
    const Symbol name_end = builder_.difference(builder_.any_character(), name_character());
    const Symbol spaces = builder_.repeat(space_character(), 0);
    return sequence({phrase_with(spaces, opening), spaces, builder_.choice(names), name_end});
  }

  // Content that neither begins to think nor holds the start of a call.
  Symbol free_text() {
    const Symbol spaces = builder_.repeat(space_character(), 0);
    std::vector<Symbol> starts = {phrase_with(spaces, format_.thinking.opening)};
    for (const std::string& opening : format_.calls.openings)
      starts.push_back(sequence({spaces, trigger(opening)}));
    for (const std::string& opening : late_openings()) {
      starts.push_back(sequence({builder_.any_text(), trigger(opening)}));
    }
    return builder_.complement(sequence({builder_.choice(starts), builder_.any_text()}));
  }

  Symbol content_of_schema(const std::string& schema) {
    const ContentFormat& content = format_.content;
    return sequence({builder_.optional(any_of(content.openings)), gap(), add_json_schema(builder_, schema),
                     builder_.optional(phrase(content.closing))});
  }

  Symbol calls_after_opening() {
    const CallFormat& format = format_.calls;
    const Symbol after_name = any_of(format.after_name);
    std::vector<Symbol> options;
    for (const Tool& tool : demands_.tools) {
      if (!toolbox_.try_emplace(tool.name).second) continue;
      options.push_back(sequence({literal(tool.name), after_name, arguments(tool)}));
    }
    const Symbol call = builder_.choice(options);
    const bool may_repeat = demands_.parallel_calls && !format.between.empty();
    const auto before_name = [&](std::string_view text) {
      return text.empty() || is_space(text.back()) ? gap() : literal("");
    };
    const Symbol next = sequence({phrase(format.between), before_name(format.between), call});
    return sequence({before_name(format.openings.front()), call,
                     builder_.repeat(next, 0, may_repeat ? kUnbounded : 0), phrase(format.closing), gap(),
                     builder_.optional(phrase(format_.content.closing))});
  }

  Symbol arguments(const Tool& tool) {
    const ArgumentFormat& format = format_.calls.arguments;
    if (format.style == Style::json) {
      return sequence({gap(), add_json_schema(builder_, tool.schema, {.use = SchemaUse::arguments})});
    }
    const std::vector<Member> members = members_of(tool);
    if (format.style == Style::tagged) return builder_.any_order(members, literal(""));
    return sequence({literal(format.brackets.substr(0, 1)),
                     builder_.any_order(members, sequence({literal(","), gap()})),
                     literal(format.brackets.substr(1))});
  }

  std::vector<Member> members_of(const Tool& tool) {
    const ArgumentFormat& format = format_.calls.arguments;
    const auto parameters_of = [&](std::string_view schema) {
      return add_parameters(builder_, schema, format.is_python() ? Literals::python : Literals::json,
                            format.raw_quote);
    };
    const auto member = [&](Symbol key, const Parameter& parameter) {
      const Symbol value = format.style == Style::tagged
                               ? tagged_value(parameter)
                               : sequence({literal(format.before_value), parameter.value});
      return sequence({phrase(format.before_key), key, value});
    };
    std::vector<Member> members;
    for (const Parameter& parameter : parameters_of(tool.schema)) {
      toolbox_[tool.name][parameter.name] = kind_of(parameter);
      members.push_back({member(key_of(parameter.name), parameter),
                         parameter.required ? Occurs::once : Occurs::at_most_once});
    }
    // A schema that names no members may still take any.
    if (members.empty() &&
        builder_.matches(add_json_schema(builder_, tool.schema, {.use = SchemaUse::arguments}),
                         R"({"a": "b"})")) {
      const Parameter any = parameters_of(R"({"properties": {"a": {}}})").front();
      members.push_back({member(builder_.repeat(name_character(), 1), any), Occurs::any_number});
    }
    return members;
  }

  // Between brackets a key is bare, unless it holds what the reader would take for punctuation.
  Symbol key_of(const std::string& name) {
    const bool is_plain = !name.empty() && name.find_first_of("\"'{}[](),:= ") == std::string::npos;
    return literal(is_plain || format_.calls.arguments.style == Style::tagged ? name : json_quoted(name));
  }

  // One grammar serves all the parameters that may or may not be strings: their other values, each after a
  // label.
  ParameterKind kind_of(const Parameter& parameter) {
    if (!parameter.may_be_string || !parameter.may_be_other) return {.is_string = parameter.may_be_string};
    const std::string label = std::to_string(other_values_.size()) + ':';
    other_values_.push_back(sequence({literal(label), parameter.non_string}));
    return {.admits = [grammar = other_values_grammar_, label](std::string_view json) {
      return (*grammar)->matches(label + std::string(json));
    }};
  }

  Symbol tagged_value(const Parameter& parameter) {
    const ArgumentFormat& format = format_.calls.arguments;
    const std::string_view end = trim(format.after_value);
    const Symbol string =
        builder_.intersection(parameter.raw_string, builder_.text_without({std::string(end)}));
    // Templates print these as Python does, so that is how models know them.
    std::vector<Symbol> others = {parameter.non_string};
    for (const auto& [json, python] : {std::pair("true", "True"), {"false", "False"}, {"null", "None"}}) {
      if (builder_.matches(parameter.non_string, json)) others.push_back(literal(python));
    }
    // A string need not end in the template's line break, if the parser then reads it whole.
    const Symbol padding = literal(format.after_value.substr(0, format.after_value.find(end)));
    const Symbol unpadded = builder_.difference(string, sequence({builder_.any_text(), padding}));
    const Symbol as_string = builder_.choice({sequence({string, padding}), unpadded});
    return sequence(
        {builder_.choice(
             {sequence({phrase(format.before_string), trailing_space(format.before_string), as_string}),
              sequence({phrase(format.before_value), gap(), builder_.choice(others), gap()})}),
         literal(end)});
  }

  Symbol trailing_space(std::string_view text) {
    return literal(text.substr(text.find_last_not_of(" \n") + 1));
  }

  const ReplyFormat& format_;
  const ReplyDemands& demands_;
  GrammarBuilder builder_;
  Toolbox toolbox_;
  std::vector<Symbol> other_values_;
  std::shared_ptr<GrammarPointer> other_values_grammar_ = std::make_shared<GrammarPointer>();  // set last
};

}  // namespace

ReplyRules make_reply_rules(const ReplyFormat& format, const ReplyDemands& demands, int cache_domain) {
  if (demands.tools.empty() && !demands.content_schema) return {};
  using Key = std::tuple<int, ReplyFormat, ReplyDemands>;
  static std::mutex mutex;
  static std::list<std::pair<Key, ReplyRules>> recent;  // latest first

  Key key{cache_domain, format, demands};
  std::unique_lock lock(mutex);
  if (const auto known = std::ranges::find(recent, key, &std::pair<Key, ReplyRules>::first);
      known != recent.end()) {
    recent.splice(recent.begin(), recent, known);
    return known->second;
  }
  lock.unlock();
  ReplyRules rules = ReplyGrammar(format, demands).build();
  lock.lock();
  recent.emplace_front(std::move(key), rules);
  if (recent.size() > kRememberedRules) recent.pop_back();
  return rules;
}

}  // namespace sluice
