#include <algorithm>
#include <set>

#include "analysis/health/driver_start.hpp"
#include "analysis/health/rules.hpp"
#include "analysis/health/xids.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "catalog/driver_messages.hpp"
#include "model/advice.hpp"

namespace gpufacts::health {
namespace {

using catalog::Effect;
using Kind = LogEvent::Kind;
using EventTest = std::function<bool(const LogEvent&)>;

/// The second of the three statuses when the host had no memory for the GPU's firmware.
constexpr std::string_view out_of_host_memory = ":0x51:";

Ruling judge_sxid(const LogEvent& event) {
  const auto named = [&](std::string_view meaning) { return formatted("SXid {} ({})", event.code, meaning); };
  if (event.detail.starts_with("Non-fatal")) return pass(named("non-fatal NVSwitch error"));
  if (!event.detail.starts_with("Fatal"))
    return warn(named("NVSwitch error"), "Look it up in NVIDIA's Fabric Manager guide.");
  return fail(named("fatal NVSwitch error"), "Reboot. If it happens again, have the baseboard inspected.");
}

bool has_effect(const LogEvent& event, Effect effect) {
  const catalog::DriverMessage* message = catalog::message_of(event);
  return message != nullptr && message->effect == effect;
}

bool is_a_failed_start(const LogEvent& event) {
  return event.kind == Kind::not_started || has_effect(event, Effect::stops_a_gpu);
}

/// Trouble of the running driver that names no GPU.
bool is_about_the_driver(const LogEvent& event) {
  return !event.address && (has_effect(event, Effect::needs_a_reset) || has_effect(event, Effect::is_a_warning));
}

/// Of the others, those of the driver's own start are judged as a whole.
bool is_about_a_gpu(const LogEvent& event) {
  if (event.kind != Kind::message) return event.kind != Kind::sxid && !event.is_a_start();
  return has_effect(event, Effect::stops_a_gpu) || (event.address && has_effect(event, Effect::needs_a_reset));
}

Ruling judge_message(const catalog::DriverMessage& message, bool gpu_answers) {
  if (message.effect == Effect::is_a_warning) return warn(std::string(message.meaning), message.advice);
  if (message.effect != Effect::stops_a_gpu) return fail(std::string(message.meaning), message.advice);
  if (gpu_answers) return pass(formatted("a GPU that works now did not start at first ({})", message.meaning));
  return fail(formatted("a GPU did not start ({})", message.meaning), message.advice);
}

Ruling judge_event(const LogEvent& event, bool gpu_answers) {
  if (const catalog::DriverMessage* message = catalog::message_of(event)) return judge_message(*message, gpu_answers);
  if (event.kind == Kind::xid) return judge_xid(event.code, event.detail);
  if (event.kind == Kind::sxid) return judge_sxid(event);
  if (event.kind == Kind::off_the_bus) return fail("a GPU fell off the bus", advice::reboot_and_reseat);
  const std::string evidence(trim(formatted("the driver could not start a GPU {}", event.detail)));
  if (gpu_answers && contains(event.detail, out_of_host_memory))
    return warn(evidence, "The host was short of memory. Turn on persistence mode to keep the GPU initialised.");
  return fail(evidence, advice::reboot_and_reseat);
}

/// Equal lines about one device.
struct Incident {
  Ruling ruling;
  std::size_t count = 0;
  const LogEvent* last = nullptr;
  const LogEvent* last_with_process = nullptr;
  std::string_view outcome{};

  [[nodiscard]] Ruling described(bool names_the_address) const {
    Ruling told = ruling;
    if (names_the_address && last->address) told.evidence += " on " + last->address->text();
    if (count > 1) told.evidence += formatted(" {} times{}", count, last->when.empty() ? "" : ", last");
    if (!last->when.empty()) told.evidence += " " + last->when;
    if (const LogEvent* event = last_with_process) {
      const std::string& name = event->process_name;
      told.evidence += formatted(", in process {}{}", event->pid, name.empty() ? "" : formatted(" ({})", name));
    }
    if (told.verdict == Verdict::pass) told.evidence += ", which needs no action";
    if (outcome.empty()) return told;
    return warn(formatted("{}, {}", told.evidence, outcome), "If it happens again, contact the vendor.");
  }
};

class Incidents {
 public:
  void add(const LogEvent& event, Ruling ruling) {
    if (const auto cause = cause_in(event.detail)) {
      const auto known = rulings_by_code_.find({event.address, *cause});
      const Ruling of_cause = known != rulings_by_code_.end() ? known->second : judge_xid(*cause);
      ruling = {of_cause.verdict, formatted("{} after Xid {}", ruling.evidence, *cause), of_cause.advice};
    }
    rulings_by_code_.insert_or_assign({event.address, event.code}, ruling);
    const auto [place, is_new] = places_.try_emplace({event.address, ruling.evidence, ruling.verdict}, all_.size());
    Incident& incident = is_new ? all_.emplace_back(Incident{std::move(ruling)}) : all_[place->second];
    incident.count += event.count;
    incident.last = &event;
    if (!event.pid.empty()) incident.last_with_process = &event;
    incident.outcome = {};
    if (incident.ruling.verdict == Verdict::fail) open_[event.address].insert(place->second);
  }

  void note_recovery_of(const std::optional<PciAddress>& address) {
    for (const std::size_t place : std::exchange(open_[address], {}))
      all_[place].outcome = "but it has recovered since";
    for (auto& [source, ruling] : rulings_by_code_) {
      if (source.first == address) ruling.verdict = std::min(ruling.verdict, Verdict::warn);
    }
  }

  void note_boot() {
    for (const auto& [address, places] : std::exchange(open_, {})) {
      for (const std::size_t place : places) all_[place].outcome = "before the last boot";
    }
  }

  [[nodiscard]] const std::vector<Incident>& all() const { return all_; }

 private:
  using Address = std::optional<PciAddress>;
  std::vector<Incident> all_;
  std::map<std::tuple<Address, std::string, Verdict>, std::size_t> places_;
  std::map<std::pair<Address, int>, Ruling> rulings_by_code_;
  /// The failures that nothing has cleared yet.
  std::map<Address, std::set<std::size_t>> open_;
};

/// With a GPU, the events are its own. Without, each is named by its address.
Ruling judge_log(const Evidence& evidence, std::string_view what, const Gpu* gpu, const EventTest& belongs) {
  if (!evidence.log) return skip(evidence.log.missing());
  const std::optional<WallTime> since = evidence.criteria.since;
  const std::vector<LogEvent>& events = evidence.log->events;
  const auto is_a_boot = [](const LogEvent& event) { return event.kind == Kind::boot; };
  auto boots_to_come = std::ranges::count_if(events, is_a_boot);
  Incidents incidents;
  for (const LogEvent& event : events) {
    if (is_a_boot(event)) {
      incidents.note_boot();
      --boots_to_come;
    }
    if (event.is_a_start() || !belongs(event) || (since && event.time && *event.time < *since)) continue;
    // A driver that was being set up in an earlier boot tells nothing of the hardware.
    if (boots_to_come > 0 && has_effect(event, Effect::stops_a_gpu)) continue;
    incidents.add(event, judge_event(event, gpu != nullptr && has_answered(*gpu)));
    if (event.kind == Kind::xid && tells_of_recovery(event.code, event.detail))
      incidents.note_recovery_of(event.address);
  }
  if (incidents.all().empty())
    return pass(formatted("no {} in the kernel log{}", what, since ? " since " + utc_seconds(*since) : ""));
  std::vector<Ruling> rulings;
  for (const Incident& incident : incidents.all()) rulings.push_back(incident.described(gpu == nullptr));
  Ruling ruling = gravest(rulings);
  if (ruling.verdict != Verdict::pass)
    ruling.advice += " The line stays in the log, so after a repair, pass its time to --since.";
  return ruling;
}

bool is_about(const LogEvent& event, const Reading<std::string>& bus_id) {
  if (!event.address) return false;
  const std::optional<PciAddress> address = PciAddress::parse(bus_id.value_or(""));
  return is_about_a_gpu(event) && address && address->without_function() == event.address;
}

Ruling judge_own_xids(const Subject& subject) {
  const Evidence& evidence = subject.evidence;
  const Reading<std::string> bus_id = subject.gpu.text("pci.bus_id");
  const auto is_its_own = [&](const LogEvent& event) { return is_about(event, bus_id); };
  Ruling from_log = judge_own_log_lines(subject);

  const auto watched = evidence.xid_events.find(subject.gpu.index());
  if (watched == evidence.xid_events.end()) return from_log;
  // A line tells more than its event, such as whether it was fatal.
  XidCounts unlogged = watched->second;
  if (evidence.log) {
    for (const LogEvent& event : evidence.log->events) {
      if (event.kind == Kind::xid && is_its_own(event) && event.time >= evidence.criteria.since)
        unlogged.erase(event.code);
    }
  }
  const Ruling from_events = judge_xid_events(unlogged);
  // That none came while we watched says nothing of the time before.
  return from_events.verdict == Verdict::pass ? from_log : gravest({from_log, from_events});
}

Ruling judge_xids_of_unlisted_gpus(const Evidence& evidence) {
  const Snapshot& snapshot = evidence.snapshot;
  if (evidence.criteria.has_chosen_gpus) return skip("other GPUs were left out");
  // A container's or a job's neighbours are not its fault, but a GPU that has left the bus is nobody's neighbour.
  const bool spares_neighbours = snapshot.system.is_on("host.confined") && !(evidence.log && evidence.log->is_saved);
  const std::vector<PciDevice>& on_bus = snapshot.node.pci_devices;
  const auto is_unlisted = [&](const LogEvent& event) {
    const auto is_its_subject = [&](const Gpu& gpu) { return is_about(event, gpu.text("pci.bus_id")); };
    return is_about_a_gpu(event) && std::ranges::none_of(snapshot.gpus, is_its_subject);
  };
  const auto is_a_neighbours = [&](const LogEvent& event) {
    const auto is_its_subject = [&](const PciDevice& device) { return is_about(event, device.text("pci.bus_id")); };
    return spares_neighbours && (on_bus.empty() || std::ranges::any_of(on_bus, is_its_subject));
  };
  const Ruling of_the_rest = spares_neighbours && on_bus.empty()
                                 ? skip("other GPUs may be hidden")
                                 : judge_log(evidence, "Xid of another GPU", nullptr, [&](const LogEvent& event) {
                                     return is_unlisted(event) && !is_a_neighbours(event);
                                   });
  // One that did not start may be the very GPU that this container lacks.
  Ruling of_neighbours = judge_log(evidence, "", nullptr, [&](const LogEvent& event) {
    return is_a_failed_start(event) && is_unlisted(event) && is_a_neighbours(event);
  });
  if (of_neighbours.verdict <= Verdict::pass) return of_the_rest;
  of_neighbours.verdict = Verdict::warn;
  return gravest({of_the_rest, of_neighbours});
}

Ruling judge_driver_lines(const Evidence& evidence) {
  return judge_log(evidence, "other failure of the driver", nullptr, is_about_the_driver);
}

Ruling judge_switches(const Evidence& evidence) {
  const auto is_sxid = [](const LogEvent& event) { return event.kind == Kind::sxid; };
  const bool has_switches = evidence.snapshot.system.integer("count.nvswitches").value_or(0) > 0 ||
                            (evidence.log && std::ranges::any_of(evidence.log->events, is_sxid));
  return has_switches ? judge_log(evidence, "SXid", nullptr, is_sxid) : not_applicable();
}

std::vector<Check> judge_log_of_one_host(KernelLog log, const Criteria& criteria) {
  const Evidence evidence{.snapshot = {}, .log = std::move(log), .criteria = criteria};
  return {{judge_log(evidence, "Xid", nullptr, is_about_a_gpu), "xid", {}},
          {judge_driver_start(*evidence.log), "driver", {}},
          {judge_driver_lines(evidence), "driver.log", {}},
          {judge_switches(evidence), "nvswitch", {}}};
}

/// Each check has the gravest verdict among the hosts, and an alarm names its host.
std::vector<Check> judge_log_of_hosts(const KernelLog& log, std::vector<std::string> hosts, const Criteria& criteria) {
  hosts.emplace_back();
  std::vector<Check> checks;
  std::map<std::string, std::vector<Ruling>> rulings;
  for (const std::string& host : hosts) {
    checks = judge_log_of_one_host(log.of_host(host), criteria);
    for (Check& check : checks) {
      if (check.is_alarm() && !host.empty()) check.evidence = formatted("{}: {}", host, check.evidence);
      rulings[check.id].push_back(check);
    }
  }
  for (Check& check : checks) check = {gravest(rulings[check.id]), check.id, {}};
  return checks;
}

}  // namespace

Ruling judge_own_log_lines(const Subject& subject) {
  const Reading<std::string> bus_id = subject.gpu.text("pci.bus_id");
  if (!bus_id) return skip(bus_id.missing());
  return judge_log(subject.evidence, "Xid", &subject.gpu,
                   [&](const LogEvent& event) { return is_about(event, bus_id); });
}

std::string gist_of(const LogEvent& event) {
  if (event.is_a_start()) return "";
  const Ruling ruling = judge_event(event, false);
  return ruling.evidence + ruling.advice + std::to_string(cause_in(event.detail).value_or(0));
}

std::span<const HostRule> host_log_rules() {
  static constexpr auto rules = std::to_array<HostRule>(
      {{"xid.other", judge_xids_of_unlisted_gpus}, {"driver.log", judge_driver_lines}, {"nvswitch", judge_switches}});
  return rules;
}

std::span<const GpuRule> gpu_log_rules() {
  static constexpr auto rules = std::to_array<GpuRule>({{"xid", judge_own_xids}});
  return rules;
}

std::vector<Check> judge_log_alone(const KernelLog& log, const Criteria& criteria) {
  const std::vector<std::string> hosts = log.hosts();
  std::vector<Check> checks =
      hosts.size() > 1 ? judge_log_of_hosts(log, hosts, criteria) : judge_log_of_one_host(log, criteria);
  std::erase_if(checks, [](const Check& check) { return !check.applies; });
  return with_ignored(std::move(checks), criteria.ignored);
}

}  // namespace gpufacts::health
