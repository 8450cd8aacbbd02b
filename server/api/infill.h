// Builds the prompt that asks a code model to fill in the middle, for every route.
//
// Only the text near the cursor is kept. The cuts stay where they are while one types, so that the cache
// serves all that comes before the change. Spellings of control tokens stay text.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/served_model.h"

namespace sluice {

struct Infill {
  struct File {
    std::string name;
    std::string text;
  };

  std::string prefix{};
  std::string suffix{};
  std::vector<Token> middle{};  // between the prefix and the cursor; never cut
  std::vector<File> extra{};    // from elsewhere in the project; the last are kept
};

// Whether the model has tokens for the prefix, the suffix and the middle.
bool can_infill(const ServedModel& model);

// Throws HttpError 501 if it has not.
std::vector<Token> infill_prompt(const ServedModel& model, const Infill& infill);

// A stop string that ends a reply where it begins to repeat the suffix. Nothing if the suffix has too
// little text to tell a repeat from chance.
std::optional<std::string> overlap_stop(std::string_view suffix);

}  // namespace sluice
