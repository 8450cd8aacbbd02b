// A few published patterns look ahead to the end of a run from every place in it, and so take quadratic time
// on a long run of digits or spaces. Each has an equivalent here that reads the run once.
#pragma once

#include <vector>

#include "engine/tokenizer/steps.h"

namespace sluice {

// The ending of Jais 2's pattern, which takes spaces in powers of two.
inline constexpr std::string_view kSpaceCascade =
    R"(\s*[\r\n]+|\s{512}(?!\S)|\s{256}(?!\S)|\s{128}(?!\S)|\s{64}(?!\S)|\s{32}(?!\S)|\s{16}(?!\S)|)"
    R"(\s{8}(?!\S)|\s{4}(?!\S)|\s{1,2}(?!\S)|\s{1})";

// The splits that give the same pieces as `published` in linear time. For most, that is `published` itself.
std::vector<Split> linear_splits(const Split& published);

}  // namespace sluice
