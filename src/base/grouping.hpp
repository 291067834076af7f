#pragma once

#include <algorithm>
#include <utility>
#include <vector>

namespace gpufacts {

/// Members gathered under equal keys, in the order in which each key first came.
template <class Key, class Member>
class Grouping {
 public:
  using Group = std::pair<Key, std::vector<Member>>;

  /// The members so far; a new key has none.
  std::vector<Member>& operator[](const Key& key) {
    const auto same = std::find_if(groups_.begin(), groups_.end(), [&](const Group& one) { return one.first == key; });
    return (same != groups_.end() ? *same : groups_.emplace_back(key, std::vector<Member>())).second;
  }

  [[nodiscard]] auto begin() const { return groups_.begin(); }
  [[nodiscard]] auto end() const { return groups_.end(); }
  [[nodiscard]] bool empty() const { return groups_.empty(); }

 private:
  std::vector<Group> groups_;
};

}  // namespace gpufacts
