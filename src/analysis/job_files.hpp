#pragma once

#include <map>
#include <tuple>

#include "model/run.hpp"

namespace gpufacts {

/// Sees to it that saved results are the parts of one job, so that their sums are right.
class JobFiles {
 public:
  /// Throws a bad_input Error that names the two files which do not go together.
  void add(const Run& run, const std::string& path);

 private:
  struct Use {
    TimeSpan time;
    std::string path;
  };
  void add_ranks(const Run& run, const std::string& path);
  void add_redacted_gpu(const RunGpu& gpu, const std::string& path);
  void add_gpu(const RunGpu& gpu, const Run& run, const std::string& path);

  std::map<std::tuple<double, double, std::size_t>, std::string> paths_by_run_;
  std::map<std::int64_t, std::string> paths_by_rank_;
  std::map<std::pair<std::string, std::vector<std::string>>, Use> uses_by_uuid_and_command_;
  std::map<std::pair<std::string, std::int64_t>, std::string> paths_by_bus_and_pid_;
};

}  // namespace gpufacts
