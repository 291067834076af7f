#pragma once

#include <span>

#include "analysis/stack_meaning.hpp"
#include "catalog/operators.hpp"
#include "catalog/python_functions.hpp"
#include "model/tracer_protocol.hpp"
#include "profile/tracer_record.hpp"
#include "python/source.hpp"

namespace gpufacts::profile {

/// What a call into the driver does.
struct Symbol {
  CallKind kind = CallKind::other;
  std::string function{};
  bool is_optimizer = false;
  bool is_collective = false;

  [[nodiscard]] bool launches() const { return kind == CallKind::launch || kind == CallKind::graph_launch; }
  [[nodiscard]] bool gives_work() const { return launches() || kind == CallKind::copy; }
};

/// What the ids in one tracer's records stand for. An id that was never defined stands for something blank.
class Definitions {
 public:
  explicit Definitions(python::Sources& sources);

  /// Gives whether the record is a definition.
  bool add(const TracerRecord& record);
  /// Each gives a place in kinds().
  [[nodiscard]] std::uint32_t kind_of_kernel(std::uint32_t name) const;
  [[nodiscard]] static std::uint32_t kind_of_copy(std::int64_t copy_kind);
  /// 0 unless the record's stack is known.
  [[nodiscard]] StackId stack_in(const TracerRecord& record) const;

  [[nodiscard]] const std::vector<KernelKind>& kinds() const { return kinds_; }
  [[nodiscard]] const Symbol& symbol(std::uint32_t id) const { return entry(symbols_, id); }
  [[nodiscard]] const LaunchShape& shape(std::uint32_t id) const { return entry(shapes_, id); }
  [[nodiscard]] const catalog::Operator& operator_call(std::uint32_t id) const { return entry(operators_, id); }
  [[nodiscard]] const Stacks& stacks() const { return stacks_; }
  [[nodiscard]] StackMeaning meaning_of(StackId stack) const;
  /// In the frame's own function, the outermost first. None is known in a framework's code.
  [[nodiscard]] std::span<const SourceLine> loops_around(StackId frame) const;
  /// The one that most kernels, or else most functions, belong to.
  [[nodiscard]] Framework framework() const;

 private:
  template <class T>
  static const T& entry(const std::vector<T>& table, std::uint32_t id) {
    return table.at(id < table.size() ? id : 0);
  }
  void add_name(const TracerRecord& record);
  void add_frame(const TracerRecord& record);

  python::Sources& sources_;
  std::vector<KernelKind> kinds_;
  std::map<KernelKind, std::uint32_t> places_of_kinds_;
  // By their ids.
  std::vector<std::uint32_t> kinds_of_names_;
  std::vector<Symbol> symbols_{1};
  std::vector<LaunchShape> shapes_{1};
  std::vector<catalog::Operator> operators_{1};
  std::vector<catalog::PythonFunction> functions_{1};
  Stacks stacks_;
  std::vector<std::uint32_t> functions_of_frames_{0};
  struct Line {
    std::string source;
    std::vector<SourceLine> loops;
  };
  /// By function and number.
  std::map<std::pair<std::uint32_t, std::int64_t>, Line> lines_;
};

}  // namespace gpufacts::profile
