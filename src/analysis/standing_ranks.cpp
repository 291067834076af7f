#include "analysis/standing_ranks.hpp"

#include "analysis/thread_states.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "catalog/collectives.hpp"

namespace gpufacts {

std::string in_a_sentence(const JobRanks& ranks) {
  const std::string name = name_of(ranks);
  return lower(name.substr(0, 1)) + name.substr(1);
}

std::string at_place(const Place& place, const std::string& function) {
  if (place.file.empty()) return "";
  const bool has_name = !function.empty() && !function.starts_with('<');
  return formatted(" at {}{}", place.short_name(), has_name ? formatted(", in `{}`", function) : "");
}

std::string StandingRanks::hung_opening(bool may_end) const {
  const bool is_certain =
      !may_end && std::ranges::all_of(waiting, [](const WatchedRank* rank) { return has_stack(*rank); });
  return formatted("{}: {} progress in {:.0f} s of watching.", is_certain ? "Hung" : "Probably hung",
                   all.size() > 1 || all.front()->identity.rank ? "no rank has made" : "the job has made no", seconds);
}

std::string StandingRanks::others_text(const JobRanks& but, std::string_view for_whom) const {
  std::vector<JobRanks> others;
  for (const auto& [key, group] : groups) {
    std::erase_if(others.emplace_back(group), [&](auto* rank) { return std::ranges::count(but, rank) > 0; });
    if (others.back().empty()) others.pop_back();
  }
  std::string text;
  for (const JobRanks& group : std::span(others).first(std::min(others.size(), most_named_groups))) {
    const WatchedRank& first = *group.front();
    const bool is_the_rest = group.size() > 1 && group.size() + but.size() == all.size() && !but.empty();
    const std::string place = at_place(standing_place(first.stacks, first.thread.stack).first);
    text += formatted(" {} wait{}{} {}{}{}.", is_the_rest ? formatted("The other {}", group.size()) : name_of(group),
                      group.size() > 1 ? "" : "s", for_whom, where(first), place.empty() ? "" : ",", place);
  }
  return text;
}

std::string StandingRanks::where(const WatchedRank& rank) const {
  const bool has_peers = all.size() > 1 || rank.identity.world_size > 1;
  return has_peers ? formatted("in {}", catalog::collective_words(rank.collective)) : "for its GPU";
}

void add_what_nccl_says(const WatchedRank& asked, Finding& finding) {
  if (asked.suspects.empty()) {
    finding.evidence += formatted(" NCCL's status service {}.", asked.nccl_outcome);
    return;
  }
  const std::vector<NcclSuspect>& suspects = asked.suspects;
  const NcclSuspect& suspect = suspects.front();
  const std::string what = suspect.operation.empty()
                               ? "does not answer"
                               : formatted("has launched {} of {}, and the others {}", suspect.launched,
                                           suspect.operation, suspect.launched_by_others);
  finding.evidence +=
      formatted(" NCCL says that {} ({}, PID {}) {}{}.", suspect.rank ? formatted("rank {}", *suspect.rank) : "a rank",
                suspect.address, suspect.pid, what,
                suspects.size() > 1 ? formatted("; it names {} more", suspects.size() - 1) : "");
  finding.rank = suspect.rank;
  finding.host = suspect.address;
  finding.pid = suspect.pid;
  finding.gpu.reset();
  if (finding.id == FindingId::waiting) {
    finding.advice = formatted("`gpufacts profile --pid {}` on that host shows its line.", suspect.pid);
  }
}

}  // namespace gpufacts
