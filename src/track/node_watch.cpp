#include "track/node_watch.hpp"

#include "collect/log_events.hpp"
#include "collect/read_host.hpp"
#include "collect/read_node.hpp"
#include "nvidia/read_pairs.hpp"

namespace gpufacts::track {
namespace {

constexpr double seconds_between_readings = 10;
constexpr double seconds_between_settled_pairs = 60;
constexpr std::size_t most_nodes_kept = 7;

}  // namespace

NodeWatch::NodeWatch(Request request, LiveHost& host) : request_(std::move(request)), host_(host) {
  host_.log = read_log_events();
  take_in(host_.snapshot.node);
}

void NodeWatch::read_what_cannot_hang() {
  Snapshot& snapshot = host_.snapshot;
  read_host(snapshot.system, request_);
  if (request_.selection.is_everything())
    snapshot.other_devices = describe_other_cards(sysfs::list_cards(), snapshot.gpus, !snapshot.gpus.empty());
  host_.log = read_log_events();
}

void NodeWatch::take_in(Node node) {
  if (nodes_.size() == most_nodes_kept) nodes_.pop_front();
  if (!nodes_.empty()) {
    host_.earlier_node = nodes_.front().second;
    host_.seconds_between = started_at_ - nodes_.front().first;
  }
  host_.snapshot.node = nodes_.emplace_back(started_at_, std::move(node)).second;
}

// Peer access comes and goes with the fabric manager, which may start after this program.
void NodeWatch::refresh_pairs() {
  if (pairs_job_ && pairs_job_->wait({})) host_.snapshot.pairs = std::exchange(pairs_job_, {})->result();
  const auto is_refused = [](const Pair& pair) { return pair.text("p2p.status") != std::string("ok"); };
  const bool has_switches = host_.snapshot.system.integer("count.nvswitches").value_or(0) > 0;
  const double pause = has_switches && std::ranges::any_of(host_.snapshot.pairs, is_refused)
                           ? seconds_between_readings
                           : seconds_between_settled_pairs;
  if (pairs_job_ || host_.snapshot.pairs.empty() || steady_seconds() < pairs_started_at_ + pause) return;
  pairs_started_at_ = steady_seconds();
  pairs_job_.emplace(
      "pairs", never, [gpus = host_.snapshot.gpus, request = request_](Shared<std::vector<Pair>>& result) {
        result.update([read = read_pairs(gpus, request.fields, request.timeout_seconds)](std::vector<Pair>& shared) {
          shared = read;
        });
      });
}

void NodeWatch::refresh() {
  refresh_pairs();
  const bool is_due = steady_seconds() >= started_at_ + seconds_between_readings;
  // Of a reading that hangs, the part so far counts, so that the old one does not go on passing.
  const bool has_ended = job_ && job_->wait({});
  if (has_ended || (job_ && is_due)) {
    read_what_cannot_hang();
    if (!has_ended) host_.snapshot.system.set("count.rdma_ports", Reason::timed_out);
    take_in(std::exchange(job_, {})->result());
  }
  if (!is_due) return;
  started_at_ = steady_seconds();
  job_.emplace("sysfs", seconds_between_readings,
               [wanted = request_.fields](Shared<Node>& result) { read_node(wanted, result); });
}

}  // namespace gpufacts::track
