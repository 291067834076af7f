#pragma once

#include <string>
#include <vector>

#include "model/snapshot.hpp"
#include "os/piped_child.hpp"

namespace gpufacts::hosts {

/// One document from a host. Like all that a host sends, it is outside text.
struct Answer {
  bool is_from_smi = false;
  std::string document{};
  std::string process_table{};

  /// Throws an Error that says what is wrong with it.
  [[nodiscard]] Snapshot snapshot() const;
};

/// One run of the user's ssh, which has a host run a script.
class Connection {
 public:
  Connection(const std::string& host, std::string_view script);

  /// Reads what has come, without waiting, and gives the newest answer that this completes.
  std::optional<Answer> read();
  /// Once it has ended: why, in the words of ssh or of the host.
  [[nodiscard]] const std::optional<std::string>& ending() const { return ending_; }
  /// Whether the login has worked, and the script has started.
  [[nodiscard]] bool has_begun() const { return has_begun_; }
  /// Null once it has ended.
  [[nodiscard]] const PipedChild* child() const { return ssh_ ? &*ssh_ : nullptr; }
  void end(std::string why);

 private:
  enum class Part { none, document, documents, processes };
  void take_line(std::string_view line, std::optional<Answer>& finished);

  std::optional<PipedChild> ssh_;
  std::optional<std::string> ending_;
  std::string unfinished_line_;
  std::string errors_;
  bool has_begun_ = false;
  Part part_ = Part::none;
  Answer answer_;
};

}  // namespace gpufacts::hosts
