#include "engine/tokenizer/linear_splits.h"

namespace sluice {

// \G is where the last match ended. Once a run's first group is placed, the others follow from there without
// looking ahead.
std::vector<Split> linear_splits(const Split& published) {
  const std::string& pattern = published.pattern;
  if (published.behavior != SplitBehavior::isolated) return {published};

  // Spaces that end a line. When a run does not, no later start in it will.
  if (pattern == R"(\s+$)") return {{R"(\s+$|\s+(*SKIP)(*FAIL))"}};

  // Digits in groups that are counted from the right.
  if (pattern == R"(\d{1,3}(?=(?:\d{3})*\b))") {
    return {{R"(\G(?<=\d)\d{3}|(?<!\d)\d{1,3}(?=(?:\d{3})*+\b))"}};
  }
  if (pattern == R"((?=(\d{3})+(?!\d)))") {
    return {
        {R"(\G(?<=\d)\d{3}|(?<!\d)\d{0,2}\K\d{3}(?=(?:\d{3})*+(?!\d)))", SplitBehavior::merged_with_next}};
  }
  if (pattern == R"(\p{Nd}{1,510}(?=(?>\p{Nd}{510})*(?:\P{Nd}|$))|\G\p{Nd}{510})") {
    return {{R"(\G(?<=\d)\d{510}|\d{1,510}(?=(?:\d{510})*+(?!\d)))"}};
  }

  // Spaces in powers of two: first take each run whole, then cut the pieces that are only spaces.
  if (pattern.ends_with(kSpaceCascade)) {
    return {{pattern.substr(0, pattern.size() - kSpaceCascade.size()) + R"(\s*[\r\n]+|\s+(?!\S)|\s+)"},
            {R"((?:\A(?!\s*[\r\n])(?=\s++\z)|\G(?!\A)))"
             R"((?:\s{512}|\s{256}|\s{128}|\s{64}|\s{32}|\s{16}|\s{8}|\s{4}|\s{1,2}))"}};
  }
  return {published};
}

}  // namespace sluice
