#include "server/chat/reply_grammar.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <tuple>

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
    if (!tested_.empty()) *tested_grammar_ = builder_.compile(builder_.choice(tested_));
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

  Symbol content_of_schema(const OutputSchema& schema) {
    const ContentFormat& content = format_.content;
    return sequence({builder_.optional(any_of(content.openings)), gap(),
                     add_json_schema(builder_, schema.text, {.use = schema.use()}),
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
    Symbol list = parameter_lists(tool);
    if (builder_.is_nothing(list)) list = parameter_lists({tool.name, "true"});
    if (format.style == Style::tagged) return list;
    return sequence({literal(format.brackets.substr(0, 1)), list, literal(format.brackets.substr(1))});
  }

  // A choice of the tool's signatures.
  Symbol parameter_lists(const Tool& tool) {
    const ArgumentFormat& format = format_.calls.arguments;
    const bool is_tagged = format.style == Style::tagged;
    const Symbol separator = is_tagged ? literal("") : sequence({literal(","), gap()});
    const std::vector<Signature> signatures = add_signatures(
        builder_, tool.schema, format.is_python() ? Literals::python : Literals::json, format.raw_quote);
    std::vector<Symbol> lists;
    for (const Signature& signature : signatures) {
      std::vector<Member> members;
      for (const Parameter& parameter : signature.parameters) {
        const Symbol value =
            is_tagged ? tagged_value(parameter) : sequence({literal(format.before_value), parameter.value});
        members.push_back(
            {sequence({phrase(format.before_key), key_of(parameter), value}), parameter.occurs});
      }
      lists.push_back(builder_.any_order(members, separator, signature.least, signature.most));
      if (!is_tagged || builder_.is_nothing(lists.back())) continue;
      ParameterKinds& kinds = toolbox_[tool.name].emplace_back(kinds_of(signature));
      if (signatures.size() > 1) kinds.fits = test_for(lists.back());
    }
    return builder_.choice(lists);
  }

  // Between brackets a key is bare, unless it holds what the reader would take for punctuation.
  Symbol key_of(const Parameter& parameter) {
    if (parameter.occurs == Occurs::any_number) {
      return builder_.intersection(parameter.other_names, builder_.repeat(name_character(), 1));
    }
    const std::string& name = parameter.name;
    const bool is_plain = !name.empty() && name.find_first_of("\"'{}[](),:= ") == std::string::npos;
    return literal(is_plain || format_.calls.arguments.style == Style::tagged ? name : json_quoted(name));
  }

  ParameterKinds kinds_of(const Signature& signature) {
    ParameterKinds kinds;
    for (const Parameter& parameter : signature.parameters) {
      ParameterKind kind{.is_string = builder_.is_nothing(parameter.non_string)};
      if (!kind.is_string && !builder_.is_nothing(parameter.raw_string))
        kind.admits = test_for(parameter.non_string);
      if (parameter.occurs == Occurs::any_number) {
        kinds.unnamed.emplace_back(test_for(parameter.other_names), std::move(kind));
      } else {
        kinds.named.emplace(parameter.name, std::move(kind));
      }
    }
    return kinds;
  }

  // One grammar serves all that the parser asks: each symbol is a choice in it, after a label.
  TextTest test_for(Symbol symbol) {
    const std::string label = std::to_string(tested_.size()) + ':';
    tested_.push_back(sequence({literal(label), symbol}));
    return [grammar = tested_grammar_, label](std::string_view text) {
      return (*grammar)->matches(label + std::string(text));
    };
  }

  Symbol tagged_value(const Parameter& parameter) {
    const ArgumentFormat& format = format_.calls.arguments;
    const std::string_view end = trim(format.after_value);
    const Symbol string =
        builder_.intersection(parameter.raw_string, builder_.text_without({std::string(end)}));
    // Templates print these as Python does, so that is how models know them.
    std::vector<Symbol> others = {parameter.non_string};
    for (const auto& [json, python] : {std::pair("true", "True"), {"false", "False"}, {"null", "None"}}) {
      if (builder_.matches(parameter.literal, json)) others.push_back(literal(python));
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
  std::vector<Symbol> tested_;
  std::shared_ptr<GrammarPointer> tested_grammar_ = std::make_shared<GrammarPointer>();  // set last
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
