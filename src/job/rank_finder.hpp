#pragma once

#include <functional>

#include "job/launch.hpp"
#include "os/process_tree.hpp"

namespace gpufacts::job {

inline constexpr std::string_view pytorch_worker = "pt_data_worker";

using Pids = std::set<std::int64_t>;
/// By PID.
using Ranks = std::map<std::int64_t, RankIdentity>;

/// Groups processes into jobs and ranks, by their parents, control groups and environments.
class RankFinder {
 public:
  using Reader = std::function<ProcessTexts(std::int64_t pid, const std::string& name)>;
  static ProcessTexts read_texts(std::int64_t pid, const std::string& name);

  explicit RankFinder(std::string host, Reader read = read_texts) : host_(std::move(host)), read_(std::move(read)) {}

  /// One process for each rank, and none of their helpers. A process that computes and has no rank stands for itself.
  /// Where none does, those of the last argument do that are no shells or launchers.
  Ranks ranks_among(const ProcessTree::Members& members, Pids computing, const Pids& otherwise = {});
  /// Of a process that was among the members.
  [[nodiscard]] const Launch& launch_of(std::int64_t pid) const { return known_.at(pid).launch; }

 private:
  struct Known {
    std::string name;
    std::size_t command_hash;
    Launch launch;
    unsigned looks = 0;
  };

  void read_new(const ProcessTree::Members& members);
  [[nodiscard]] std::int64_t family_of(std::int64_t pid, const ProcessTree::Members& members,
                                       const Pids& computing) const;
  [[nodiscard]] Pids candidates_among(const ProcessTree::Members& members, const Pids& computing) const;
  void number(Ranks& job) const;

  std::string host_;
  Reader read_;
  std::map<std::int64_t, Known> known_;
};

/// The nearest first.
std::vector<std::int64_t> ancestors_of(std::int64_t pid, const ProcessTree::Members& members);
/// The driver starts threads in each process that uses CUDA, and a fork has none of them.
bool has_started_cuda(std::int64_t pid, const ProcessTree::Member& member);

}  // namespace gpufacts::job
