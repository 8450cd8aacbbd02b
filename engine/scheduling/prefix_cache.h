// Owns every page, and knows which tokens each holds, so that no prefix is computed twice.
//
// The pages form a tree in which a page's parent holds the positions just before its own. A sequence
// borrows one path from the top. A page that no path holds stays cached until its room is needed.
//
// - A full page never changes, may be on many paths, and has no twin.
// - A partial page is a leaf, and is on at most one path, which may append to it. Others copy it.
// - A cached partial page is never a prefix of its sibling: that would be memory spent on nothing.
// - A page is let go before its parent, so the one that has been cached longest is always a leaf.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backends/pages.h"
#include "engine/token.h"

namespace sluice {

// One sequence's pages. Only the cache changes them.
struct PagePath {
  std::string domain{};         // paths share pages only within a domain
  std::vector<PageId> pages{};  // may run past `length`, between reserve() and commit()
  int length = 0;               // tokens whose keys and values are in `pages`
};

struct PageCopy {
  PageId from = 0;
  PageId to = 0;
};

// Wherever a method takes `tokens`, they start at position 0 and begin with those of the path. The
// caller sees to it that a path never grows by more than available() pages.
class PrefixCache {
 public:
  explicit PrefixCache(int capacity) : capacity_(capacity) {}

  // Lengthens the path by the whole pages that match. Returns the length that fork() would then reach.
  int follow(PagePath& path, std::span<const Token> tokens);

  // Lengthens the path by the part of one page that matches. Copies must be made in the order in which
  // they were returned, and before any page is written.
  std::optional<PageCopy> fork(PagePath& path, std::span<const Token> tokens);

  // Adds blank pages until `length` tokens fit.
  void reserve(PagePath& path, int length);

  // Notes that the path's pages now hold `tokens`. A page that has a twin is swapped for it.
  void commit(PagePath& path, std::span<const Token> tokens);

  // Takes back what was reserved and not committed.
  void trim(PagePath& path);

  // Empties the path. Its pages stay cached.
  void release(PagePath& path);

  // Forgets the pages that no path holds.
  void clear();

  // These three are for saved slots, and hold no page once they return.
  // The pages that hold `tokens`, up to the first that lacks any of its share.
  std::vector<PageId> find(const std::string& domain, std::span<const Token> tokens) const;
  // Caches `tokens`, having `fill(index, page)` write each page that is missing. Does nothing if one
  // before index `first` is, or if there is no room.
  void insert(const std::string& domain, std::span<const Token> tokens, int first,
              const std::function<void(int, PageId)>& fill);
  // Forgets the pages of `tokens`, save those that other tokens follow or that a path holds.
  void forget(const std::string& domain, std::span<const Token> tokens);

  int held() const { return static_cast<int>(pages_.size() - free_.size()) - cached(); }
  int cached() const { return static_cast<int>(cached_.size()); }
  int available() const { return capacity_ - held(); }

 private:
  // Sorts siblings together, and among them those with the longest common prefix side by side.
  struct Key {
    std::optional<PageId> parent;
    std::string domain;  // only where there is no parent
    std::vector<Token> tokens;

    auto operator<=>(const Key&) const = default;
    // How many tokens it shares with a sibling; 0 for any other page.
    int overlap(const Key& other) const;
    int size() const { return static_cast<int>(tokens.size()); }
  };
  using Index = std::multimap<Key, PageId>;

  struct Page {
    int holders = 0;
    std::optional<Index::iterator> entry;  // absent while the page is blank
    std::list<PageId>::iterator age;       // in `cached_`, while it has no holder
  };

  struct Match {
    PageId page = 0;
    int tokens = 0;
  };

  static Key key_of(const PagePath& path, int index, std::span<const Token> tokens);
  Match best_match(const Key& key) const;
  bool is_redundant(Index::const_iterator entry) const;
  bool has_children(PageId page) const;

  PageId allocate();
  void hold(PageId page);
  void enter(PageId page, Key key);
  void erase_entry(PageId page);
  void evict(PageId page);
  void drop_last_page(PagePath& path);
  void drop_partial_page(PagePath& path);

  int capacity_;
  std::vector<Page> pages_;   // by id; those past the end were never used, and so take no memory
  std::vector<PageId> free_;  // used before, and now blank
  std::list<PageId> cached_;  // least recently used first
  Index index_;
};

}  // namespace sluice
