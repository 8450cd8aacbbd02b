#include "engine/scheduling/prefix_cache.h"

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <utility>

namespace sluice {

int PrefixCache::follow(PagePath& path, std::span<const Token> tokens) {
  while (path.length < std::ssize(tokens)) {
    const int index = path.length / kPageTokens;
    const Match match = best_match(key_of(path, index, tokens));
    if (match.tokens < kPageTokens) return index * kPageTokens + match.tokens;
    drop_partial_page(path);
    hold(match.page);
    path.pages.push_back(match.page);
    path.length += kPageTokens;
  }
  return path.length;
}

std::optional<PageCopy> PrefixCache::fork(PagePath& path, std::span<const Token> tokens) {
  Key key = key_of(path, path.length / kPageTokens, tokens);
  const Match match = best_match(key);
  if (match.tokens <= path.length % kPageTokens) return std::nullopt;
  drop_partial_page(path);

  PageId page = match.page;
  const Page& source = pages_[match.page];
  if (source.holders == 0 && (*source.entry)->first.size() == match.tokens) {
    hold(page);  // appending to it spoils nothing
  } else {
    page = allocate();  // may evict the source itself, which then needs no copying
    key.tokens.resize(match.tokens);
    enter(page, std::move(key));
  }
  path.pages.push_back(page);
  path.length += match.tokens;
  if (page == match.page) return std::nullopt;
  return PageCopy{.from = match.page, .to = page};
}

void PrefixCache::reserve(PagePath& path, int length) {
  while (std::ssize(path.pages) < pages_for(length)) path.pages.push_back(allocate());
}

void PrefixCache::commit(PagePath& path, std::span<const Token> tokens) {
  const int length = static_cast<int>(tokens.size());
  for (int index = path.length / kPageTokens; index < pages_for(length); ++index) {
    PageId& page = path.pages[index];
    erase_entry(page);
    Key key = key_of(path, index, tokens);
    const Match twin = best_match(key);
    if (twin.tokens == kPageTokens) {
      free_.push_back(page);
      page = twin.page;
      hold(page);
    } else {
      enter(page, std::move(key));
    }
  }
  path.length = length;
}

void PrefixCache::trim(PagePath& path) {
  while (std::ssize(path.pages) > pages_for(path.length)) drop_last_page(path);
}

void PrefixCache::release(PagePath& path) {
  while (!path.pages.empty()) drop_last_page(path);
}

void PrefixCache::clear() {
  while (!cached_.empty()) evict(cached_.front());
}

std::vector<PageId> PrefixCache::find(const std::string& domain, std::span<const Token> tokens) const {
  PagePath path{.domain = domain};
  for (int index = 0; index < pages_for(static_cast<int>(tokens.size())); ++index) {
    const Key key = key_of(path, index, tokens);
    const Match match = best_match(key);
    if (match.tokens < key.size()) break;
    path.pages.push_back(match.page);
  }
  return std::move(path.pages);
}

void PrefixCache::insert(const std::string& domain, std::span<const Token> tokens, int first,
                         const std::function<void(int, PageId)>& fill) {
  const int length = static_cast<int>(tokens.size());
  PagePath path{.domain = domain};
  const int known = follow(path, tokens);
  const int present = static_cast<int>(path.pages.size());
  if (known < length && present >= first && pages_for(length) - present <= available()) {
    reserve(path, length);
    for (int index = present; index < pages_for(length); ++index) fill(index, path.pages[index]);
    commit(path, tokens);
  }
  release(path);
}

void PrefixCache::forget(const std::string& domain, std::span<const Token> tokens) {
  for (std::vector<PageId> pages = find(domain, tokens); !pages.empty(); pages.pop_back()) {
    const Page& page = pages_[pages.back()];
    const size_t end = (pages.size() - 1) * kPageTokens + (*page.entry)->first.size();
    if (page.holders > 0 || end > tokens.size() || has_children(pages.back())) return;
    evict(pages.back());
  }
}

int PrefixCache::Key::overlap(const Key& other) const {
  if (parent != other.parent || domain != other.domain) return 0;
  return static_cast<int>(std::ranges::mismatch(tokens, other.tokens).in1 - tokens.begin());
}

PrefixCache::Key PrefixCache::key_of(const PagePath& path, int index, std::span<const Token> tokens) {
  const auto rest = tokens.subspan(static_cast<size_t>(index) * kPageTokens);
  std::vector<Token> own(rest.begin(), rest.begin() + std::min<ptrdiff_t>(std::ssize(rest), kPageTokens));
  if (index == 0) return {.parent = std::nullopt, .domain = path.domain, .tokens = std::move(own)};
  return {.parent = path.pages[index - 1], .domain = {}, .tokens = std::move(own)};
}

PrefixCache::Match PrefixCache::best_match(const Key& key) const {
  Match best;
  const auto consider = [&](const Index::value_type& entry) {
    const int tokens = key.overlap(entry.first);
    if (tokens > best.tokens) best = {.page = entry.second, .tokens = tokens};
  };
  const auto after = index_.lower_bound(key);
  if (after != index_.begin()) consider(*std::prev(after));
  if (after != index_.end()) consider(*after);
  return best;
}

// Whether a sibling holds all that this page does.
bool PrefixCache::is_redundant(Index::const_iterator entry) const {
  const auto covers = [&](Index::const_iterator other) {
    return entry->first.overlap(other->first) == entry->first.size();
  };
  return (entry != index_.begin() && covers(std::prev(entry))) ||
         (std::next(entry) != index_.end() && covers(std::next(entry)));
}

bool PrefixCache::has_children(PageId page) const {
  const auto first = index_.lower_bound({.parent = page, .domain = {}, .tokens = {}});
  return first != index_.end() && first->first.parent == page;
}

// Memory is committed on first write, so a page that was used before is cheaper than a new one.
PageId PrefixCache::allocate() {
  if (available() == 0) throw std::logic_error("every page is held");
  if (free_.empty() && std::ssize(pages_) < capacity_) {
    free_.push_back(static_cast<PageId>(pages_.size()));
    pages_.emplace_back();
  }
  if (free_.empty()) evict(cached_.front());
  const PageId page = free_.back();
  free_.pop_back();
  pages_[page].holders = 1;
  return page;
}

void PrefixCache::hold(PageId page) {
  if (pages_[page].holders++ == 0) cached_.erase(pages_[page].age);
}

void PrefixCache::enter(PageId page, Key key) {
  const auto entry = index_.emplace(std::move(key), page);
  pages_[page].entry = entry;
  if (entry == index_.begin()) return;
  // If the new entry has outgrown a cached page, that one sorts just before it.
  const auto before = std::prev(entry);
  if (pages_[before->second].holders == 0 && is_redundant(before)) evict(before->second);
}

void PrefixCache::erase_entry(PageId page) {
  if (const auto entry = std::exchange(pages_[page].entry, std::nullopt)) index_.erase(*entry);
}

void PrefixCache::evict(PageId page) {
  cached_.erase(pages_[page].age);
  erase_entry(page);
  free_.push_back(page);
}

void PrefixCache::drop_last_page(PagePath& path) {
  const PageId id = path.pages.back();
  path.pages.pop_back();
  path.length = std::min(path.length, static_cast<int>(path.pages.size()) * kPageTokens);
  Page& page = pages_[id];
  if (--page.holders > 0) return;
  page.age = cached_.insert(cached_.end(), id);
  if (!page.entry || is_redundant(*page.entry)) evict(id);
}

void PrefixCache::drop_partial_page(PagePath& path) {
  if (path.length % kPageTokens != 0) drop_last_page(path);
}

}  // namespace sluice
