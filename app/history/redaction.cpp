#include "history/redaction.hpp"

namespace gpufacts::history {

void hide_in(std::vector<Event>& events, Redactor& redactor) {
  if (!redactor.is_on()) return;
  for (Event& event : events) {
    event.message = event.summary;
    if (!event.evidence.empty()) event.evidence = "the evidence is left out";
    event.uuid = redactor.replacement_for(GpuKey("uuid"), event.uuid);
    event.user = redactor.replacement_for(ProcessKey("user"), event.user);
    event.command = redactor.replacement_for(ProcessKey("command"), event.command);
    event.job = redactor.replacement_for(ProcessKey("slurm_job"), event.job);
    event.host = redactor.replacement_for(SystemKey("host.name"), event.host);
  }
}

void hide_in(EventList& list, Redactor& redactor) {
  for (RecordedHost& host : list.hosts) host.name = redactor.replacement_for(SystemKey("host.name"), host.name);
  hide_in(list.events, redactor);
}

void hide_in(UsageReport& report, Redactor& redactor) {
  if (!redactor.is_on()) return;
  constexpr std::array our_keys{unknown_user, no_group, other_users};
  const auto hide_hosts = [&](auto& hosts) {
    for (const auto& [host, gpus] : std::exchange(hosts, {}))
      hosts[redactor.replacement_for(SystemKey("host.name"), host)] = gpus;
  };
  hide_hosts(report.hosts);
  const ProcessKey key = report.by == UsageKey::job ? ProcessKey("slurm_job") : ProcessKey("user");
  for (UsageRow& row : report.rows) {
    auto* name = row.key ? std::get_if<std::string>(&*row.key) : nullptr;
    if (name != nullptr && std::ranges::count(our_keys, *name) == 0) *name = redactor.replacement_for(key, *name);
    for (const std::string& user : std::exchange(row.users, {}))
      row.users.insert(redactor.replacement_for(ProcessKey("user"), user));
    hide_hosts(row.hosts);
  }
}

}  // namespace gpufacts::history
