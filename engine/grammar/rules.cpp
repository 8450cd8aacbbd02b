#include "engine/grammar/rules.h"

#include <deque>
#include <numeric>

namespace sluice::grammar {

Symbol Rules::add(Rule rule) {
  constexpr size_t kStepsForARule = 32;  // which also bounds their memory
  regexes.budget().spend(kStepsForARule + rule.parts.size());
  rules.push_back(std::move(rule));
  analysed = false;
  return {static_cast<uint32_t>(kFirstRule + rules.size() - 1)};
}

// Both facts only ever turn true, so a rule is looked at again only when one of its parts has changed.
void Rules::analyse() {
  if (analysed) return;
  std::vector<std::vector<uint32_t>> users(rules.size());
  for (uint32_t index = 0; index < rules.size(); ++index) {
    for (const Symbol part : rules[index].parts) {
      if (!is_regex(part)) users[part.id - kFirstRule].push_back(index);
    }
  }
  std::deque<uint32_t> queue(rules.size());
  std::iota(queue.begin(), queue.end(), 0);
  std::vector<bool> queued(rules.size(), true);
  for (; !queue.empty(); queue.pop_front()) {
    const uint32_t index = queue.front();
    queued[index] = false;
    Rule& rule = rules[index];
    regexes.budget().spend(1 + rule.parts.size());
    const auto before = std::pair(rule.productive, rule.nullable);
    rule.productive =
        is_token({kFirstRule + index}) || can_match(rule, [&](Symbol part) { return productive(part); });
    rule.nullable = can_match(rule, [&](Symbol part) { return nullable(part); });
    if (before == std::pair(rule.productive, rule.nullable)) continue;
    for (const uint32_t user : users[index]) {
      if (!queued[user]) queue.push_back(user);
      queued[user] = true;
    }
  }
  analysed = true;
}

}  // namespace sluice::grammar
