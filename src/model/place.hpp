#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// Lines and stacks of a program's Python.
namespace gpufacts {

struct SourceLine {
  std::string file{};  ///< A full path; empty where there is none.
  std::int64_t line = 0;
  std::string source{};

  /// "train.py:21"
  [[nodiscard]] std::string short_name() const;
  auto operator<=>(const SourceLine&) const = default;
};

/// The line to look at, with what helps to find it.
struct Place : SourceLine {
  /// The library function that it had called: "torch.serialization.save".
  std::string inside{};
  /// Where it is a line of a model's library, the user's own line that led there.
  std::optional<SourceLine> called_from{};
  /// Where it is the user's own, such as `trainer.train()`, the line of a model's library that it led to.
  std::optional<SourceLine> beneath{};

  auto operator<=>(const Place&) const = default;
};

/// Whose code a function is.
enum class Origin : std::uint8_t {
  own,        ///< Outside the installed packages and the standard library.
  library,    ///< Such as Transformers or torchvision, whose lines tell which part of a model runs.
  framework,  ///< PyTorch, JAX, CuPy, NumPy, the standard library and generated code, whose lines tell a user nothing.
};

/// A stack is named by its innermost frame, as a place in a process's frames. The place 0 stands for no stack.
using StackId = std::uint32_t;

struct StackFrame {
  /// Always before this frame, or 0 for an outermost one.
  StackId caller = 0;
  /// With its module, where it is a library's: "torch.optim.adam.step".
  std::string function{};
  Origin origin = Origin::framework;
  /// A framework's line has no source.
  SourceLine line{};

  bool operator==(const StackFrame&) const = default;
};

/// All stacks of a process, as a tree. The first frame is blank.
struct Stacks {
  std::vector<StackFrame> frames{1};

  /// From the outermost in.
  [[nodiscard]] std::vector<StackId> path_to(StackId stack) const;
  bool operator==(const Stacks&) const = default;
};

}  // namespace gpufacts
