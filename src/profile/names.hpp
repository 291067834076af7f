#pragma once

#include <functional>
#include <span>

#include "catalog/python_functions.hpp"

namespace gpufacts::profile {

/// Numbers equal things alike, up to a limit. The first stands for all beyond it.
template <class T>
class Numbering {
 public:
  Numbering(T rest, std::size_t limit) : limit_(limit) { number_of(std::move(rest)); }

  std::uint32_t number_of(T item) {
    if (const auto known = numbers_.find(item); known != numbers_.end()) return known->second;
    if (items_.size() == limit_) return 0;
    items_.push_back(item);
    return numbers_[std::move(item)] = static_cast<std::uint32_t>(items_.size() - 1);
  }
  [[nodiscard]] bool has(const T& item) const { return numbers_.contains(item); }
  const T& operator[](std::uint32_t number) const { return items_.at(number); }
  [[nodiscard]] const std::vector<T>& all() const { return items_; }

 private:
  std::size_t limit_;
  std::vector<T> items_;
  std::map<T, std::uint32_t> numbers_;
};

/// What a Python stack says that the host was doing.
struct Doing {
  std::optional<IdleCause> cause{};
  Place place{};
  auto operator<=>(const Doing&) const = default;
};

struct Frame {
  const catalog::PythonFunction* function;
  std::int64_t line;
};

/// Gives the text of a file's line, or nothing.
using SourceReader = std::function<std::string(const std::string& file, std::int64_t line)>;

/// The kernels, functions and lines of all traced processes, in bounded memory.
class Names {
 public:
  explicit Names(SourceReader read_source);

  std::uint32_t add_kernel(KernelKind kind);
  const catalog::PythonFunction& add_function(std::string_view file, std::string_view name);
  /// Takes the frames from the outermost in.
  std::uint32_t add_stack(std::span<const Frame> frames);

  [[nodiscard]] const Numbering<KernelKind>& kernels() const { return kernels_; }
  /// Number 0 is for no stack at all.
  [[nodiscard]] const Numbering<Doing>& doings() const { return doings_; }
  /// As it was when the line was first seen.
  [[nodiscard]] Place with_source(Place place) const;
  /// The one that most kernels and functions belong to.
  [[nodiscard]] Framework framework() const;

 private:
  SourceReader read_source_;
  Numbering<KernelKind> kernels_;
  Numbering<Doing> doings_;
  std::map<std::string, catalog::PythonFunction> functions_;
  std::map<std::pair<std::string, std::int64_t>, std::string> sources_;
};

}  // namespace gpufacts::profile
