#include "analysis/findings/loader_advice.hpp"

#include <cmath>

#include "base/format.hpp"

namespace gpufacts {
namespace {

/// A worker that never waits still loses some time to handing over its batches.
constexpr double saturated_cores = 0.7;
constexpr double whole_core = 0.85;
/// With this share of all cores in use, more workers would only take turns.
constexpr double full_host_share = 0.8;
constexpr double least_disk_wait = 0.3;

}  // namespace

Workers Workers::of(const Case& subject) {
  const HostInterval host = subject.host();
  const int count = host.seconds() > 0 ? static_cast<int>(std::lround(host.worker_seconds / host.seconds())) : 0;
  if (count == 0) return {};
  return {.count = count,
          .cores_each = host.worker_cpu / host.worker_seconds,
          .share_waiting_for_disk = host.disk_wait_seconds / host.worker_seconds};
}

bool Workers::are_saturated() const { return cores_each >= saturated_cores; }

bool Workers::wait_for_disk() const { return share_waiting_for_disk >= least_disk_wait; }

std::string loader_advice(const Case& subject, const Workers& workers) {
  const HostInterval host = subject.host();
  const int cores = subject.run.host.cores;
  if (host.seconds() <= 0) return "Load in more processes (num_workers), or make each sample cheaper to load.";
  if (workers.count == 0) {
    return formatted(
        "No loader process was running, so each batch is prepared between steps. Set num_workers: {} cores are "
        "available.",
        cores);
  }
  const std::string who =
      workers.count == 1 ? "The one loader process" : formatted("The {} loader processes each", workers.count);
  if (host.main_cpu + host.worker_cpu >= full_host_share * cores * host.seconds()) {
    return formatted(
        "The command kept its {} cores busy, so more workers will not help. Make each sample cheaper: "
        "prepare the data once, or decode and augment on the GPU.",
        cores);
  }
  if (workers.are_saturated()) {
    const std::string use =
        workers.cores_each >= whole_core ? "a whole core" : percent_text(workers.cores_each) + " of a core";
    return formatted("{} used {}, and {} cores are available. Raise num_workers.", who, use, cores);
  }
  const std::string rate = display(host.bytes_read / host.seconds(), Unit::bytes_per_second);
  if (workers.wait_for_disk()) {
    return formatted(
        "{} waited for storage for {} of the time, and the command read {}. Put the data on a faster disk, "
        "in fewer and larger files.",
        who, percent_text(workers.share_waiting_for_disk), rate);
  }
  return formatted(
      "{} used only {} of a core, and the command read {}. If they wait for a network, raise num_workers. If "
      "they restart with each epoch, set persistent_workers.",
      who, percent_text(workers.cores_each), rate);
}

}  // namespace gpufacts
