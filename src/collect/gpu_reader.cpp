#include "collect/gpu_reader.hpp"

#include <algorithm>

#include "analysis/availability.hpp"
#include "catalog/derive.hpp"
#include "nvidia/driver.hpp"
#include "os/claims.hpp"
#include "os/threads.hpp"

namespace gpufacts {
namespace {

constexpr double slow_field_seconds = 10;

/// What one GPU says once, it says for ever.
bool is_fixed(const Field& field) {
  constexpr FieldSet model{"name", "brand", "pci.device_id", "pci.sub_device_id", "compute_cap", "vbios_version"};
  return field.is(identifier) || model.has(field);
}

/// These change only with the driver or the slot, and each takes a millisecond or more; the InfoROM takes 70.
constexpr FieldSet fixed_while_open{"clocks.max.sm",
                                    "clocks.max.memory",
                                    "clocks.max.graphics",
                                    "temperature.slowdown",
                                    "temperature.shutdown",
                                    "pcie.link.gen.max",
                                    "pcie.link.width.max",
                                    "clocks_event_reasons.supported",
                                    "temperature.slowdown.tlimit",
                                    "inforom.checksum_validation"};

bool lacks_memory_figures(const Gpu& gpu) {
  constexpr FieldSet sizes{"memory.total", "memory.used", "memory.free", "memory.reserved"};
  return std::any_of(gpu.entries().begin(), gpu.entries().end(), [&](const Record::Entry& entry) {
    return sizes.has(*entry.field) && entry.reading.is(Reason::not_supported);
  });
}

// A GPU whose driver has gone keeps its handle, and fails each call.
bool may_be_unreadable(const Gpu& answers) {
  bool any_failed = false;
  for (const auto& [field, reading] : answers.entries()) {
    if (reading && field->is(moving)) return false;
    any_failed |= reading.is(Reason::driver_error) || reading.is(Reason::no_driver);
  }
  return any_failed;
}

// Unlike Gpu::fault(), it keeps the detail.
std::optional<Missing> loss_among(const Gpu& answers) {
  for (const Record::Entry& entry : answers.entries()) {
    if (entry.reading.is(Reason::gpu_lost)) return entry.reading.missing();
  }
  return answers.processes.is(Reason::gpu_lost) ? why_missing(answers.processes) : std::nullopt;
}

// NVML lists an instance's processes under the whole GPU too.
std::vector<Process> outside_instances(std::vector<Process> processes, const std::vector<Gpu>& instances) {
  for (const Gpu& instance : instances) {
    for (const Process& inside : instance.listed_processes()) {
      std::erase_if(processes, [&](const Process& process) { return process["pid"] == inside["pid"]; });
    }
  }
  return processes;
}

// The user is a number here. Its name may be slow to come, so ProcessLookup adds that.
void read_claims(Gpu& gpu, const Claims& claims) {
  const auto claimant = gpu.text("uuid").map([&](const std::string& uuid) { return claims.claimant_of(uuid); });
  gpu.set("claim.pid", claimant.map(&Claimant::pid));
  gpu.set("claim.user", claimant.map([](const Claimant& one) { return one.user_id.text; }));
  for (Gpu& instance : gpu.mig) read_claims(instance, claims);
}

void explain_gaps(Gpu& gpu, const FieldSet& wanted, const Missing& why) {
  gpu.fill(Scope::gpu, wanted, why);
  if (gpu.processes.is(Reason::not_read) && wanted.overlaps(FieldSet::of(Scope::process))) gpu.processes = why;
}

}  // namespace

void GpuReader::open() {
  const Reading<nvidia::Device> before = std::exchange(device_, nvidia::Device::open(id_));
  if (!device_ || device_ == before) return;
  // It is new or has come back, so nothing that failed before needs to wait for its turn.
  id_.index = device_->index();
  schedules_.clear();
  instance_retry_.reset();
  forget_rates();
}

FieldSet GpuReader::due_fields(const Request& request, double now) {
  FieldSet due;
  for (const Field* field : request.all_fields().members()) {
    if (field->scope != Scope::gpu || field->is(live | from_cuda)) continue;
    const Schedule& schedule = schedules_[field];
    const Reading<Value>& last = gpu_.get(*field);
    const bool is_slow = !request.fields.has(*field);
    bool is_due = true;
    if (schedule.read_at > 0 && last) {
      is_due = !is_fixed(*field) && !fixed_while_open.has(*field) &&
               (!is_slow || now - schedule.read_at >= slow_field_seconds);
    } else if (schedule.read_at > 0 && (is_slow || is_refusal(last.missing()))) {
      // Even a refusal can cost a call into the firmware.
      is_due = schedule.retry.is_due(now);
    }
    if (is_due) due.add(*field);
  }
  if (request.instances && gpu_.mig.empty() && instance_retry_.is_due(now)) {
    instance_retry_.postpone(now);
    due.add({"mig.mode.current"});
  }
  return due;
}

void GpuReader::read(const Request& request, Shared<Gpu>& answers) {
  rate_coverage_ = {};
  open();
  answers.update([&](Gpu& gpu) { gpu.set("index", id_.index); });
  if (!device_) return give_up(device_.missing(), answers);

  const double now = steady_seconds();
  const FieldSet due = due_fields(request, now);
  device_->read_identifiers(due, answers);
  if (const auto loss = answers.update(loss_among)) return give_up(*loss, answers);
  if (!request.selection.names_instances() && !request.selection.includes(answers.copy())) return;
  device_->read_fields(due, answers);
  if (const auto loss = answers.update(loss_among)) return give_up(*loss, answers);
  if (const auto fault = answers.update(may_be_unreadable) ? device_->fault() : std::nullopt) {
    return give_up(*fault, answers);
  }
  // The chip tells whether that is because it shares the host's memory.
  if (answers.update(lacks_memory_figures)) device_->read_identifiers({"pci.device_id"}, answers);
  read_instances_and_processes(request, answers);
  if (const auto loss = answers.update(loss_among)) return give_up(*loss, answers);
  read_owners(request, answers);
  take_in(answers.copy(), due, now);
  take_rates(request);
}

// Both ask the driver, so they work on a copy: a hang must not keep the answers locked.
void GpuReader::read_owners(const Request& request, Shared<Gpu>& answers) {
  const FieldSet wanted = request.all_fields();
  const bool wants_claims = wanted.overlaps({"claim.pid", "claim.user"});
  if (!wants_claims && !wanted.overlaps(ProcessMeter::fields)) return;
  Gpu gpu = answers.copy();
  if (wanted.overlaps(ProcessMeter::fields)) process_meter_.measure(*device_, request, gpu);
  if (!id_.uuid.empty()) gpu.offer("uuid", id_.uuid);
  if (wants_claims) read_claims(gpu, Claims());
  answers.update([&](Gpu& shared) { shared = std::move(gpu); });
}

void GpuReader::take_rates(const Request& request) {
  if (request.fields.overlaps(FieldSet::with(live))) {
    if (!activity_) activity_.emplace(*device_);
    rate_coverage_ = activity_->take(request.fields, gpu_);
    instance_activity_.take(*device_, request.fields, gpu_.mig);
  } else {
    forget_rates();
  }
  if (request.all_fields().overlaps(ProcessMeter::fields)) process_meter_.measure_instances(gpu_.mig);
}

void GpuReader::forget_rates() {
  activity_.reset();
  instance_activity_ = {};
}

void GpuReader::read_instances_and_processes(const Request& request, Shared<Gpu>& answers) {
  const Reading<bool> fresh_mode = answers.update([](const Gpu& gpu) { return gpu.flag("mig.mode.current"); });
  const Reading<bool> mode = fresh_mode.is(Reason::not_read) ? gpu_.flag("mig.mode.current") : fresh_mode;
  if (request.instances && mode.value_or(true)) device_->read_instances(request.all_fields(), answers);
  if (!request.wants_processes()) return;
  const Reading<std::vector<Process>> processes = device_->processes();
  answers.update([&](Gpu& gpu) {
    gpu.processes = processes.map([&](const auto& all) { return outside_instances(all, gpu.mig); });
  });
}

void GpuReader::take_in(Gpu answers, const FieldSet& asked, double now) {
  answers.set("state", "ok");
  answers.fill(Scope::gpu, asked, {Reason::not_supported});
  for (const auto& [field, reading] : answers.entries()) {
    Schedule& schedule = schedules_[field];
    schedule.read_at = now;
    schedule.retry.note(reading.has_value(), now);
    const bool is_known_for_ever = is_fixed(*field) && gpu_.get(*field);
    if (reading || !is_known_for_ever) gpu_.put(*field, reading);
  }
  if (!answers.mig.empty()) instance_retry_.reset();
  gpu_.processes = std::move(answers.processes);
  gpu_.mig = std::move(answers.mig);
  if (id_.uuid.empty()) id_.uuid = gpu_.text("uuid").value_or("");
}

void GpuReader::give_up(const Missing& fault, Shared<Gpu>& answers) {
  answers.update([&](Gpu& gpu) {
    gpu.offer("uuid", fault);
    gpu.set_fault(fault);
    gpu_.keep_lasting_readings_of(gpu);
  });
  if (!id_.uuid.empty()) gpu_.set("uuid", id_.uuid);
  gpu_.offer("uuid", fault);
  gpu_.withdraw_moving_readings(fault);
  forget_rates();
  device_ = Missing(fault);  // a copy, as it may be this very reason
}

void GpuReader::wait_for_rates(const Request& request) {
  if (!activity_) return;
  const double end = steady_seconds() + first_rate_seconds;
  while (steady_seconds() < end) {
    pause_until(deadline_at(std::min(end, next_poll())));
    poll();
  }
  take_rates(request);
}

double GpuReader::next_poll() const { return activity_ && device_->is_current() ? activity_->next_poll() : never; }

void GpuReader::poll() {
  if (activity_ && device_->is_current()) activity_->poll();
}

void read_gpu(const GpuId& id, const Request& request, Shared<Gpu>& result) {
  const nvidia::Access access;
  GpuReader reader(id);
  reader.read(request, result);
  reader.wait_for_rates(request);
  result.update([&](Gpu& gpu) {
    for (const auto& [field, reading] : reader.gpu().entries()) {
      if (field->is(live)) gpu.put(*field, reading);
    }
    if (!reader.gpu().mig.empty()) gpu.mig = reader.gpu().mig;
  });
}

void complete(Gpu& gpu, const Request& request) {
  const FieldSet wanted = request.all_fields();
  gpu.offer("state", "ok");
  explain_gaps(gpu, wanted, gpu.fault().value_or(Missing{Reason::not_supported}));
  for (Gpu& instance : gpu.mig) explain_gaps(instance, wanted, unsupported("only the whole GPU has it"));
  catalog::derive(gpu);
  if (wanted.overlaps({"availability", "availability.reason"})) derive_availability(gpu);
  if (wanted.has(GpuKey("availability.warning")))
    gpu.set("availability.warning", Missing{Reason::not_read, "only a single reading includes the kernel log"});
  if (wanted.has(GpuKey("stuck")) && !gpu.fault())
    gpu.put(GpuKey("stuck"), Missing{Reason::no_data, "only top and serve watch for long enough"});
}

}  // namespace gpufacts
