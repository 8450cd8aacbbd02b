// Writes the grammar for sets of values: JSON's punctuation and whitespace around what the algebra allows.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "engine/schema/json_schema.h"
#include "engine/schema/reader.h"

namespace sluice::schema {

// At most a space, or a line break and its indentation.
Symbol whitespace(GrammarBuilder& builder);

// Any method may throw InputError.
class Writer {
 public:
  // The algebra and the document must outlive the writer.
  Writer(Algebra& algebra, const Document& document, SchemaOptions options);

  Symbol value(SchemaId schema);
  Symbol value(const Values& values);

  bool allows_name(const ObjectShape& shape, const std::string& name);
  // Those that the shape takes and does not name.
  std::vector<OtherProperties> other_members(const ObjectShape& shape);

  // If not, a symbol that matches nothing is known to.
  bool has_recursed() const { return has_recursed_; }

 private:
  Symbol literal(std::string_view json, std::string_view python);
  Symbol quoted(Symbol content);
  Symbol single_quoted(Symbol content);
  Symbol enclosed(char opening, Symbol list, bool may_be_empty, char closing);
  Symbol list_of(Symbol item, Count count);

  Symbol array(const ArrayShape& shape);
  Symbol items_in_order(const ArrayShape& shape);
  Symbol distinct_items(const ArrayShape& shape);
  Symbol items_containing(const ArrayShape& shape);

  Symbol object(const ObjectShape& shape);
  Symbol member(Symbol name, SchemaId schema);
  Symbol named_members(const ObjectShape& shape, const std::vector<Member>& members);

  Algebra& algebra_;
  GrammarBuilder& builder_;
  const Document& document_;
  SchemaOptions options_;
  Symbol space_;
  Symbol comma_;

  // Empty while it is being written, until it turns out to recur and gets a declared rule.
  std::map<SchemaId, std::optional<Symbol>> symbols_;
  int depth_ = 0;
  bool has_recursed_ = false;
};

}  // namespace sluice::schema
