#include "server/chat/reply_parser.h"

#include <algorithm>
#include <utility>

#include "engine/grammar/grammar.h"
#include "server/text.h"

namespace sluice {

using Kind = ReplyEvent::Kind;

ReplyParser::ReplyParser(const ReplySyntax& syntax, std::string_view lead)
    : syntax_(&syntax), text_(lead), lead_size_(lead.size()), skips_space_(syntax.drops_leading_space) {}

std::vector<ReplyEvent> ReplyParser::push(std::string_view text) {
  text_ += text;
  run();
  return std::exchange(events_, {});
}

std::vector<ReplyEvent> ReplyParser::finish(bool by_choice) {
  ended_ = true;
  run();
  if (trial_ && !(by_choice && adopt_calls_in_thinking())) release_text(Kind::reasoning);
  return std::exchange(events_, {});
}

void ReplyParser::run() {
  while (at_ < text_.size() && step()) {
  }
}

bool ReplyParser::step() {
  if (skips_space_ && is_space(text_[at_])) return pass_marker(at_ + 1, place_, space_is_of_thinking_);
  skips_space_ = false;
  switch (place_) {
    case Place::between_parts: return read_between_parts();
    case Place::thinking: return read_thinking();
    case Place::content: return read_content();
    case Place::arguments: return read_arguments();
    case Place::after_arguments: return read_after_arguments();
  }
  return false;
}

bool ReplyParser::read_between_parts() {
  const ReplyFormat& format = syntax_->format;
  const Match thinking = match(format.thinking.opening);
  if (must_wait(thinking)) return false;
  if (thinking) return pass_marker(thinking.end, Place::thinking, true);
  for (const std::string& opening : format.calls.openings) {
    const CallStart call = match_call(opening);
    if (must_wait(call.match)) return false;
    if (call.match) return begin_call(call);
  }
  for (const std::string& opening : format.content.openings) {
    const Match content = match(opening);
    if (must_wait(content)) return false;
    if (content) return pass_marker(content.end, Place::content);
  }
  place_ = Place::content;
  return true;
}

bool ReplyParser::read_thinking() {
  const Match closing = match(syntax_->format.thinking.closing);
  if (must_wait(closing)) return false;
  if (closing) {
    trial_.reset();
    release_text(Kind::reasoning);
    return pass_marker(closing.end, Place::between_parts, true);
  }
  if (!trial_) {
    const CallStart call = match_late_call();
    if (must_wait(call.match)) return false;
    if (call.match) trial_ = std::make_unique<ReplyParser>(*syntax_);
  }
  if (trial_) {
    trial_->text_ += text_[at_];
    trial_->run();
    if (trial_->place_ == Place::content || trial_->place_ == Place::thinking) trial_.reset();
  }
  ++at_;
  if (!trial_) release_text(Kind::reasoning);
  return true;
}

// The grammar took these calls for thoughts, so they are checked now, as if they were the whole reply.
bool ReplyParser::adopt_calls_in_thinking() {
  const std::vector<ReplyEvent> found = trial_->finish(false);
  const auto is_sound = [](const ReplyEvent& event) {
    return event.kind == Kind::call || (event.kind == Kind::arguments && is_json(event.text));
  };
  if (calls_ > 0 || trial_->place_ == Place::arguments || !std::ranges::all_of(found, is_sound)) return false;
  if (syntax_->grammar && !syntax_->grammar->matches(trial_->text_)) return false;
  events_.insert(events_.end(), found.begin(), found.end());
  return true;
}

bool ReplyParser::read_content() {
  const CallStart call = match_late_call();
  const Match closing = match(syntax_->format.content.closing);
  if (must_wait(call.match) || must_wait(closing)) return false;
  if (call.match) return begin_call(call);
  if (closing) return pass_marker(closing.end, Place::between_parts);
  ++at_;
  release_text(Kind::content);
  return true;
}

bool ReplyParser::read_arguments() {
  std::string json;
  const bool is_over = arguments_->read(text_, at_, json);
  released_ = at_;
  emit(Kind::arguments, json);
  if (is_over) place_ = Place::after_arguments;
  return is_over;
}

// A reply that ends within what follows a call loses nothing but markers.
bool ReplyParser::read_after_arguments() {
  const CallFormat& format = syntax_->format.calls;
  const CallStart next = format.between.empty() ? CallStart() : match_call(format.between);
  if (next.match) return begin_call(next);
  const Match closing = match(format.closing);
  if (next.match.too_early() || closing.too_early()) return false;
  return pass_marker(closing ? closing.end : at_, Place::between_parts);
}

// A format that lacks a phrase has it empty.
Match ReplyParser::match(std::string_view phrase) const {
  return trim(phrase).empty() ? Match() : match_phrase(text_, at_, phrase);
}

// From the opening to where the arguments begin.
ReplyParser::CallStart ReplyParser::match_call(std::string_view opening) const {
  if (syntax_->tools.empty()) return {};
  const Match opened = match_phrase(text_, at_, opening);
  if (!opened) return {opened};
  CallStart start;
  for (const Toolbox::value_type& tool : syntax_->tools) {
    Match found = match_phrase(text_, opened.end, tool.first);
    if (found) found = match_after_name(found.end);
    if (found) return {found, &tool};
    if (found.too_early()) start.match = found;
  }
  return start;
}

ReplyParser::CallStart ReplyParser::match_late_call() const {
  const std::string& opening = syntax_->format.calls.late_opening;
  return opening.empty() ? CallStart() : match_call(opening);
}

// It looks on into the arguments, since in some formats nothing else shows where a name ends.
Match ReplyParser::match_after_name(size_t at) const {
  const CallFormat& format = syntax_->format.calls;
  const bool is_tagged = format.arguments.style == ArgumentFormat::Style::tagged;
  const Phrases sequels = is_tagged ? Phrases{format.arguments.before_key, format.closing, format.between}
                                    : Phrases{format.arguments.brackets.substr(0, 1)};
  Match result;
  for (const std::string& phrase : format.after_name) {
    const Match after = match_phrase(text_, at, phrase);
    if (after.too_early()) result = after;
    if (!after) continue;
    for (const std::string& sequel : sequels) {
      const Match next = sequel.empty() ? Match() : match_phrase(text_, after.end, sequel);
      if (next) return after;
      if (next.too_early()) result = next;
    }
  }
  return result;
}

bool ReplyParser::pass_marker(size_t end, Place next, bool is_of_thinking) {
  at_ = end;
  if (is_of_thinking && syntax_->keeps_thinking_markers) release_text(Kind::reasoning);
  released_ = at_;
  place_ = next;
  skips_space_ = true;
  space_is_of_thinking_ = is_of_thinking;
  return true;
}

bool ReplyParser::begin_call(const CallStart& start) {
  const auto& [name, kinds] = *start.tool;
  events_.push_back({Kind::call, name, calls_++, std::string(start.match.id)});
  arguments_ = ArgumentReader::make(syntax_->format.calls.arguments, kinds);
  return pass_marker(start.match.end, Place::arguments);
}

void ReplyParser::release_text(Kind kind) {
  const size_t begin = std::max(std::exchange(released_, at_), lead_size_);
  if (begin < at_) emit(kind, std::string_view(text_).substr(begin, at_ - begin));
}

void ReplyParser::emit(Kind kind, std::string_view text) {
  if (text.empty()) return;
  if (events_.empty() || events_.back().kind != kind) {
    events_.push_back({.kind = kind, .call_index = kind == Kind::arguments ? calls_ - 1 : 0});
  }
  events_.back().text += text;
}

}  // namespace sluice
