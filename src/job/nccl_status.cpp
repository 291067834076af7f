#include "job/nccl_status.hpp"

#include "analysis/standstill.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "os/local_port.hpp"

namespace gpufacts::job {
namespace {

/// It takes 5 s to give up on a rank that does not answer.
constexpr double seconds_for_an_answer = 8;
/// The first look comes a moment after the watch begins.
constexpr double late_start_seconds = 1;
constexpr std::size_t most_suspects = 64;

std::string_view word_after(std::string_view line, std::string_view mark) {
  const std::size_t start = line.find(mark);
  std::string_view rest = start != std::string_view::npos ? line.substr(start + mark.size()) : "";
  return take_word(rest);
}

/// Reads an answer line by line. Each block starts with "#GROUP-COMMUNICATOR", and its counts with their operation.
class StatusReader {
 public:
  explicit StatusReader(std::optional<std::int64_t> world_size) : world_size_(world_size) {}

  void add(std::string_view line) {
    line = trim(line);
    if (line.starts_with('#') || line.starts_with("Communicator ranks have different") || line.empty()) end_counts();
    if (line.starts_with('#')) {
      group_ = parse_integer(line.substr(1, line.find('-') - 1));
      is_missing_ = line.ends_with("INCOMPLETE");
    } else if (line.ends_with("operation counts")) {
      operation_ = word_after(line, "different");
    } else if (contains(line, " ranks have ") && contains(line, "launched")) {
      count_ = parse_integer(word_after(line, "operation ")).value_or(0);
      ranks_by_count_[count_] = parse_integer(take_word(line)).value_or(0);
    } else if (line.starts_with("Rank ") && (is_missing_ || !operation_.empty())) {
      add_rank(line);
    } else {
      add_row_of_groups(line);
    }
  }

  std::vector<NcclSuspect> finish() && {
    end_counts();
    suspects_.resize(std::min(suspects_.size(), most_suspects));
    return std::move(suspects_);
  }

 private:
  // GROUP COMMUNICATORS NODES RANKS_ON_A_NODE RANKS RANKS_IN_THE_GROUP STATUS ERRORS
  void add_row_of_groups(std::string_view line) {
    std::array<std::string_view, 8> words;
    for (std::string_view& word : words) word = take_word(line);
    const std::optional<std::int64_t> group = parse_integer(words[0]);
    if (group && !words.back().empty()) sizes_[*group] = parse_integer(words[4]);
  }

  void add_rank(std::string_view line) {
    if (contains(line, "launched")) {
      count_ = parse_integer(word_after(line, "operation ")).value_or(0);
      ranks_by_count_[count_] = 1;
    }
    const bool holds_the_job = group_ && (world_size_ ? sizes_[*group_] == world_size_ : sizes_.size() == 1);
    const NcclSuspect rank{.rank = holds_the_job ? parse_integer(word_after(line, "Rank")) : std::nullopt,
                           .address = valid_utf8(word_after(line, "on node")),
                           .pid = parse_integer(word_after(line, "by process")).value_or(0),
                           .operation = valid_utf8(operation_),
                           .launched = is_missing_ ? 0 : count_};
    is_missing_ ? add_suspect(rank) : counted_.push_back(rank);
  }

  void add_suspect(const NcclSuspect& suspect) {
    const auto is_same = [&](const NcclSuspect& one) {
      return one.address == suspect.address && one.pid == suspect.pid && (one.pid != 0 || one.rank == suspect.rank);
    };
    if (std::ranges::none_of(suspects_, is_same)) suspects_.push_back(suspect);
  }

  // The most ranks set the standard, and of equally many those that are ahead.
  void end_counts() {
    const auto usual = std::ranges::max_element(ranks_by_count_, {},
                                                [](const auto& entry) { return std::pair(entry.second, entry.first); });
    for (NcclSuspect& rank : counted_) {
      rank.launched_by_others = usual != ranks_by_count_.end() ? usual->first : rank.launched;
      if (rank.launched != rank.launched_by_others) add_suspect(rank);
    }
    counted_.clear();
    ranks_by_count_.clear();
    operation_ = "";
    is_missing_ = false;
  }

  std::optional<std::int64_t> world_size_;
  std::map<std::int64_t, std::optional<std::int64_t>> sizes_;  // by group
  std::optional<std::int64_t> group_;
  bool is_missing_ = false;
  std::string_view operation_;
  std::int64_t count_ = 0;
  std::map<std::int64_t, std::int64_t> ranks_by_count_;
  std::vector<NcclSuspect> counted_;
  std::vector<NcclSuspect> suspects_;
};

// A collective is queued at once, unless it is the first of its group, which makes the communicator. So a rank is safe
// only if it plainly waits for a GPU that spins.
bool may_make_a_communicator(const WatchedRank* rank) {
  const auto is_risky = [&](StackId stack) {
    return std::ranges::any_of(rank->stacks.path_to(stack), [&](StackId id) {
      const StackFrame& frame = rank->stacks.frames[id];
      const std::string text = lower(frame.function + " " + frame.line.source);
      constexpr std::array signs{"comminit", "comm_init", "communicator", "process_group", "new_group", "device_mesh"};
      return frame.function.starts_with("torch.distributed.distributed_c10d.") ||
             (id == stack && (frame.function.starts_with("torch.distributed.") || contains(text, "dist."))) ||
             std::ranges::any_of(signs, [&](const char* sign) { return contains(text, sign); });
    });
  };
  const bool plainly_waits = rank->thread.wait == Wait::running || rank->thread.wait == Wait::lock;
  return rank->gpu_state != GpuState::spinning || !plainly_waits || is_risky(rank->thread.stack) ||
         std::ranges::any_of(rank->other_threads, is_risky, &ThreadState::stack);
}

/// Jobs of one user share the port, and the kernel picks whom a connection reaches.
Reading<Listener> own_listener(const std::vector<WatchedRank*>& ranks, std::uint16_t port) {
  std::set<std::int64_t> sockets;
  for (const WatchedRank* rank : ranks) {
    Reading<std::set<std::int64_t>> its = sockets_of(rank->pid);
    if (!its) return Missing{Reason::no_permission, "only root and the job's user can tell whose port it is"};
    sockets.insert(its->begin(), its->end());
  }
  const std::vector<Listener> listeners = listeners_on(port);
  const auto is_own = [&](const Listener& listener) { return sockets.contains(listener.inode); };
  if (std::ranges::none_of(listeners, is_own)) {
    return Missing{Reason::no_data, formatted("no rank listens on port {} here", port)};
  }
  if (!std::ranges::all_of(listeners, is_own)) {
    return Missing{Reason::no_data, formatted("another job listens on port {} too", port)};
  }
  return listeners.front();
}

}  // namespace

std::vector<NcclSuspect> suspects_in(std::string_view answer, std::optional<std::int64_t> world_size) {
  StatusReader reader(world_size);
  for (const std::string_view line : split(answer, '\n')) reader.add(line);
  return std::move(reader).finish();
}

void ask_nccl(const std::vector<WatchedRank*>& ranks, std::uint16_t port) {
  const JobRanks job(ranks.begin(), ranks.end());
  const std::optional<Standstill> standstill = standstill_of(job);
  const bool is_due = standstill && standstill->nccl_may_tell_more &&
                      standstill->seconds >= seconds_before_asking_nccl - late_start_seconds;
  if (!is_due) return;
  WatchedRank& first = *ranks.front();
  const bool is_risky = std::ranges::any_of(job, may_make_a_communicator);
  const Reading<Listener> listener =
      is_risky ? Missing{Reason::no_data, "a rank may be making a communicator"} : own_listener(ranks, port);
  if (!listener) {
    first.nccl_outcome = "was not asked, since " + listener.missing().detail;
    return;
  }
  const Reading<std::string> answer = ask_listener(*listener, "VERBOSE STATUS\n", deadline_in(seconds_for_an_answer));
  if (answer) first.suspects = suspects_in(*answer, first.identity.world_size);
  if (!first.suspects.empty()) return;
  first.nccl_outcome =
      answer && contains(*answer, "Communicators")
          ? "finds that all ranks have launched the same collectives; it does not count sends and receives"
          : "gave no answer";
}

}  // namespace gpufacts::job
