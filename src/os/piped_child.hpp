#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "os/file_handle.hpp"
#include "os/streams.hpp"

namespace gpufacts {

/// Runs the text as the system's shell would.
std::vector<std::string> in_a_shell(const std::string& text);
/// Keeps all but the standard streams from later children, also what a library has opened.
void keep_descriptors_from_children();

/// A command whose outputs we read without waiting. It has no terminal to ask on, and ends with this object.
class PipedChild {
 public:
  /// The input must fit a pipe. Throws an Error if the command cannot start.
  PipedChild(std::vector<std::string> command, std::string_view input);
  PipedChild(const PipedChild&) = delete;
  PipedChild& operator=(const PipedChild&) = delete;
  ~PipedChild();

  /// Appends some of what has come. Once it has ended and all is read, it gives the exit code.
  std::optional<int> read(std::string& output, std::string& errors);

  /// Returns when one of them or the stream has something to read, at a signal, or at the deadline. True for the stream
  /// and for a signal.
  static bool wait_for_any(const std::vector<const PipedChild*>& children, std::optional<Stream> stream,
                           Deadline deadline);
  /// Each takes two descriptors, and the usual limit is 1,024.
  static void allow_many();

 private:
  int pid_ = 0;  // until it is reaped
  int exit_code_ = 0;
  FileHandle output_;
  FileHandle errors_;
  // Only Windows has handles for it, and for all that it starts.
  FileHandle process_;
  FileHandle job_;
};

}  // namespace gpufacts
