// The tools of a Responses request, each of which the model sees as a plain function.
//
// A tool in a namespace is named `namespace__tool`. A custom tool, whose input is free text, takes that
// text as its one argument. Hosted tools are skipped.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "server/api/chat_parts.h"

namespace sluice::responses {

// A tool as the client knows it.
struct ToolName {
  std::string group{};  // its namespace, or empty
  std::string name{};
  bool custom = false;
};

// What the model calls the tool that a call or a choice names.
std::string function_name(const Field& reference);

// A custom tool's input as a function's arguments, and back. A call that was cut short has no input.
std::string custom_arguments(const std::string& input);
std::string custom_input(const std::string& arguments);

class Tools {
 public:
  // Throws HttpError 400.
  explicit Tools(const Field& body);

  const ToolList& list() const { return list_; }
  const ToolChoice& choice() const { return choice_; }
  ToolName client_name(const std::string& function) const;
  // The request's `tools` as a response repeats them: without those that were skipped.
  Json accepted() const;

 private:
  void read_choice(const Field& choice);
  bool add(const Field& tool, const std::string& group);

  ToolList list_;
  ToolChoice choice_;
  std::optional<std::set<std::string>> allowed_;  // function names, if the choice narrows the list
  std::map<std::string, ToolName> names_;         // by function name
  std::vector<Field> accepted_;
};

}  // namespace sluice::responses
