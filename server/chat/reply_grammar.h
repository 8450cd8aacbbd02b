// The grammar of a whole reply: free thoughts, then content that is free or fits a schema, or calls whose
// arguments fit their tools. Whatever the parser would take for a call is held to be a valid one.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/schema/json_schema.h"
#include "server/chat/reply_parser.h"

namespace sluice {

struct Tool {
  std::string name{};
  std::string schema{};  // of its arguments, as JSON text

  bool operator==(const Tool&) const = default;
};

struct OutputSchema {
  std::string text{};   // JSON
  bool strict = false;  // whether a keyword that cannot be enforced is refused, or only skipped

  [[nodiscard]] SchemaUse use() const { return strict ? SchemaUse::strict_reply : SchemaUse::reply; }

  bool operator==(const OutputSchema&) const = default;
};

struct ReplyDemands {
  std::vector<Tool> tools{};  // those that may be called
  bool must_call = false;
  bool parallel_calls = true;
  std::optional<OutputSchema> content_schema{};
  bool may_think = true;  // heeded only where the rest of the reply is not free

  bool operator==(const ReplyDemands&) const = default;
};

struct ReplyRules {
  std::shared_ptr<const Grammar> grammar{};  // null if there are no tools and no schema
  Toolbox tools{};
};

// Remembers the last few, since an agent sends the same tools in every turn. As with prompts, only requests
// of one `cache_domain` share them. Throws InputError for a content schema that cannot be used.
ReplyRules make_reply_rules(const ReplyFormat& format, const ReplyDemands& demands, int cache_domain);

}  // namespace sluice
