#pragma once

#include <memory>

#include "python/line_table.hpp"
#include "python/runtime.hpp"

namespace gpufacts::python {

struct Code {
  std::string file;
  std::string name;
  LineTable lines;
  bool is_generator;  ///< Or a coroutine.
};

struct Frame {
  std::shared_ptr<const Code> code;
  std::int64_t line;

  bool operator==(const Frame&) const = default;
};

struct Thread {
  std::uint64_t id;  ///< As pthread_self() gives it.
  Address state;
};

/// A frame before its code is read.
struct RawFrame {
  Address code;
  std::int64_t instruction;

  bool operator==(const RawFrame&) const = default;
};

/// Reads a running Python's stacks from its memory. It runs none of its code and takes none of its locks, so any read
/// may find the memory changed, and is checked.
class StackReader {
 public:
  /// Relative paths of source files start at that folder.
  StackReader(Runtime runtime, std::string folder) : runtime_(std::move(runtime)), folder_(std::move(folder)) {}

  /// Of all interpreters, from the newest to the oldest.
  [[nodiscard]] std::vector<Thread> threads() const;
  /// The outermost frame comes first. Empty where the thread runs no Python, and nothing where the stack kept changing.
  std::optional<std::vector<Frame>> stack_of(const Thread& thread);
  /// The innermost comes first. It takes only a few reads, so it tells cheaply whether a stack is one seen before.
  [[nodiscard]] std::optional<std::vector<RawFrame>> read_frames(const Thread& thread) const;
  /// Of its variables, so it changes with a step of a loop that ends at the same line as the last. Those of a module
  /// count only on request, since other threads can change them too.
  [[nodiscard]] std::size_t fingerprint_of(const Thread& thread, bool with_globals) const;
  [[nodiscard]] bool holds_gil(const Thread& thread) const;
  /// As the process's own namespace numbers it; 0 where this Python does not keep it.
  [[nodiscard]] std::int64_t native_id_of(const Thread& thread) const;
  /// Of the outermost call of that function, which must take a small whole number second.
  std::optional<std::int64_t> second_argument_of(const Thread& thread, std::string_view end_of_file,
                                                 std::string_view function);

 private:
  /// All that tells a code object from an earlier one at its address.
  using CodeKey = std::array<Address, 5>;

  [[nodiscard]] Address innermost_frame_of(const Thread& thread) const;
  std::optional<std::vector<Frame>> try_to_read_stack(const Thread& thread);
  /// Null if no code object is there.
  std::shared_ptr<const Code> code_at(Address address);
  [[nodiscard]] std::optional<std::string> text_at(Address address) const;
  template <class Item>
  [[nodiscard]] std::optional<std::vector<Item>> items_of(Address object, std::size_t offset) const;

  Runtime runtime_;
  std::string folder_;
  std::map<CodeKey, std::shared_ptr<const Code>> codes_;
};

}  // namespace gpufacts::python
