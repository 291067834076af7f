#pragma once

#include <map>
#include <span>
#include <string>

#include "os/file_handle.hpp"

namespace gpufacts {

/// An idle shell in our process group, which reports the signals that it gets. The kernel does not say whether a signal
/// went to us or to the whole group. It is another program, so that `pkill gpufacts` does not hit it too.
class GroupWitness {
 public:
  /// Returns once it listens. Where no shell can run, it witnesses nothing.
  explicit GroupWitness(std::span<const int> signals);

  /// Whether the signal that we just got has reached it too.
  bool also_got(int number);

  /// Readable when there are reports to take in; -1 once it has ended.
  [[nodiscard]] int reports() const { return socket_.number(); }
  void take_reports();

 private:
  void wait_for_reports(double until);

  FileHandle socket_;  // it reads this, and so ends with us
  std::string unfinished_line_;
  int answers_due_ = 1;                // its reports of earlier signals come before each answer
  std::map<int, double> reported_at_;  // by signal, in steady seconds
};

}  // namespace gpufacts
