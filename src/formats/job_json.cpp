#include "formats/job_json.hpp"

#include "analysis/ranks.hpp"
#include "formats/profile_members.hpp"

namespace gpufacts {
namespace {

template <class Enum>
std::string_view id_among(std::initializer_list<std::string_view> ids, Enum value) {
  const auto place = static_cast<std::size_t>(value);
  return place < ids.size() ? std::data(ids)[place] : "";
}

std::string_view wait_id(Wait wait) {
  return id_among({"unknown", "running", "lock", "sleep", "file", "disk", "network", "connection", "events", "pipe",
                   "input", "child", "stopped", "debugger", "exited"},
                  wait);
}

std::string_view gpu_state_id(GpuState state) { return id_among({"unknown", "idle", "spinning", "working"}, state); }

Json rank_json(const RankRow& row) {
  JsonObject object;
  MemberWriter writer(object);
  writer("rank", row.rank);
  writer("host", row.host);
  writer("pid", row.pid);
  writer("gpu", row.gpu);
  writer("step", row.step);
  writer.percent("waiting", row.waiting);
  members(writer, static_cast<const SourceLine&>(row.place));
  writer("job", row.job);
  return object.done();
}

}  // namespace

void members(auto& io, MaybeConst<ThreadState> auto& thread) {
  io("stack", thread.stack);
  io.choice("wait", thread.wait, wait_id, Wait::unknown);
  io("file", thread.file);
  io("holds_gil", thread.holds_gil);
  io.or_zero("gil_share", thread.gil_share);
  io.amount("frozen_seconds", thread.frozen_seconds);
  io.amount("longest_earlier_freeze", thread.longest_earlier_freeze);
  io.amount("loop_seconds", thread.loop_seconds);
  io("cycling", thread.is_cycling);
  io("timeout", thread.has_timeout);
  io("waking", thread.keeps_waking);
}

void members(auto& io, MaybeConst<ChildState> auto& child) {
  io("pid", child.pid);
  io("compiler", child.is_compiler);
  io("busy", child.is_busy);
  members(io, child.thread);
}

void members(auto& io, MaybeConst<NcclSuspect> auto& suspect) {
  io("rank", suspect.rank);
  io("address", suspect.address);
  io("pid", suspect.pid);
  io("operation", suspect.operation);
  io("launched", suspect.launched);
  io("launched_by_others", suspect.launched_by_others);
}

void columns(auto& io, MaybeConst<StackTime> auto& time) {
  io("stack", time.stack);
  io("seconds", time.seconds);
  io("gil_seconds", time.gil_seconds);
}

void members(auto& io, MaybeConst<WatchedRank> auto& rank) {
  io("host", rank.host);
  io("pid", rank.pid);
  io("job", rank.identity.job);
  io("rank", rank.identity.rank);
  io("world_size", rank.identity.world_size);
  io.or_zero("first_local_rank", rank.identity.first_local_rank);
  io("local_size", rank.identity.local_size);
  io.amount("seconds", rank.seconds);
  io.amount("cores", rank.cores);
  io.amount("write_rate", rank.bytes_written_a_second);
  io("gpu", rank.gpu);
  io.choice("gpu_state", rank.gpu_state, gpu_state_id, GpuState::unknown);
  io.amount("quiet_seconds", rank.quiet_seconds);
  io("gpu_trouble", rank.gpu_trouble);
  io("why_no_stacks", rank.why_no_stacks);
  io("thread", rank.thread);
  io("other_threads", rank.other_threads);
  io("children", rank.children);
  io("collective", rank.collective);
  io("nccl_suspects", rank.suspects);
  io("nccl_outcome", rank.nccl_outcome);
  io.table("times", rank.times);
  io("frames", rank.stacks.frames);
}

void add_job(JsonObject& document, const Run& run) {
  const std::vector<RankRow> rows = rank_rows(run);
  if (run.profile || !rows.empty()) document.add("ranks", json_array(rows, rank_json));
  MemberWriter(document, MemberWriter::Empty::left_out)("watched", run.watched);
}

std::vector<WatchedRank> watched_in(const MemberReader& document, const Run& run) {
  std::vector<WatchedRank> all;
  for (const MemberReader& saved : document.items("watched")) {
    WatchedRank& rank = all.emplace_back();
    members(saved, rank);
    check_frames(rank.stacks, saved.part());
    const RankIdentity& identity = rank.identity;
    for (const std::int64_t count : {identity.rank.value_or(0), identity.world_size.value_or(0),
                                     identity.first_local_rank, identity.local_size.value_or(0)}) {
      if (count < 0 || count > most_ranks) saved.part().refuse(formatted("must count ranks from 0 to {}", most_ranks));
    }
    if (rank.gpu && run.gpu(*rank.gpu) == nullptr) saved.part()["gpu"].refuse("must be the index of one of the GPUs");
    const auto check = [&](StackId stack) {
      if (stack >= rank.stacks.frames.size())
        saved.part().refuse(formatted("names the stack {}, which it lacks", stack));
    };
    check(rank.thread.stack);
    for (const ThreadState& thread : rank.other_threads) check(thread.stack);
    for (const ChildState& child : rank.children) check(child.thread.stack);
    for (const StackTime& time : rank.times) check(time.stack);
  }
  return all;
}

}  // namespace gpufacts
