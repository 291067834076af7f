#include "views/availability.hpp"

#include <algorithm>

#include "analysis/availability.hpp"
#include "analysis/holders.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts {
namespace {

struct Look {
  std::string_view word;
  std::string_view mark;
  Tone tone;
};

// The first four are in Availability's order.
constexpr auto looks = std::to_array<Look>({{"free", ".", Tone::good},
                                            {"held", "o", Tone::warning},
                                            {"busy", "#", Tone::accent},
                                            {"faulty", "X", Tone::bad},
                                            {"in use", "+", Tone::plain},
                                            {"stuck", "!", Tone::bad},
                                            {"n/a", "?", Tone::faint}});

const Look& look_of(const Gpu& gpu) {
  if (gpu.is_on("stuck") && availability_of(gpu) != Availability::faulty)
    return looks.at(availability_names.size() + 1);
  if (const auto availability = availability_of(gpu)) return looks.at(static_cast<std::size_t>(*availability));
  return is_taken(gpu) == true ? looks.at(availability_names.size()) : looks.back();
}

Line tally_of(const std::vector<const Gpu*>& gpus, MarkKey marks) {
  std::array<int, looks.size()> counts{};
  for (const Gpu* gpu : gpus) ++counts.at(static_cast<std::size_t>(&look_of(*gpu) - looks.data()));
  Line line;
  for (std::size_t i = 0; i < looks.size(); ++i) {
    if (counts.at(i) == 0) continue;
    const Look& look = looks.at(i);
    line.add(line.width() > 0 ? ", " : "").add(formatted("{} {}", counts.at(i), look.word), look.tone);
    if (marks == MarkKey::explained) line.add(formatted(" ({})", look.mark), look.tone);
  }
  return line;
}

}  // namespace

Line availability_cell(const Gpu& gpu) { return {look_of(gpu).word, look_of(gpu).tone}; }

Line availability_mark(const Gpu& gpu) { return {look_of(gpu).mark, look_of(gpu).tone}; }

Line availability_tally(const std::vector<const Gpu*>& gpus, MarkKey marks) {
  std::vector<const Gpu*> instances;
  for (const Gpu* gpu : gpus) {
    for (const Gpu& instance : gpu->mig) instances.push_back(&instance);
  }
  return tally_of(gpus, marks).add(instances.empty() ? "" : "; MIG: ").append(tally_of(instances, MarkKey::none));
}

std::string users_of(const std::vector<const Gpu*>& gpus) {
  std::vector<std::string> users;
  const auto add = [&](const Reading<std::string>& user) {
    if (user && std::ranges::find(users, *user) == users.end()) users.push_back(*user);
  };
  for (const Gpu* gpu : gpus) {
    if (is_taken(*gpu) != true) continue;
    for (const Process* process : holders_of(*gpu)) add(process->text("user"));
    add(gpu->text("claim.user"));
    for (const Gpu& instance : gpu->mig) add(instance.text("claim.user"));
  }
  return join(users, ", ");
}

Line holder_cell(const Gpu& gpu) {
  if (const auto fault = gpu.text("availability.reason")) return {*fault, Tone::bad};
  if (is_taken(gpu) != true) return {};
  const std::vector<const Process*> holders = holders_of(gpu);
  if (holders.empty())
    return claimant_of(gpu) ? Line(*claimant_of(gpu)) : Line("a process that is not listed", Tone::faint);
  const std::string users = users_of({&gpu});
  const std::string others = holders.size() > 1 ? formatted(" ({} processes)", holders.size()) : "";
  const std::string command = short_command(*holders.front()).value_or("PID " + pid_and_name(*holders.front()));
  return Line(users + others).add(users.empty() && others.empty() ? "" : ": ").add(command, Tone::faint);
}

}  // namespace gpufacts
