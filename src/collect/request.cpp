#include "collect/request.hpp"

#include "analysis/availability.hpp"
#include "analysis/health/rules.hpp"
#include "catalog/derive.hpp"
#include "collect/process_meter.hpp"

namespace gpufacts {

double checked_timeout(double seconds) {
  if (seconds > 0 && seconds <= 86400) return seconds;
  throw Error(ErrorCode::bad_input, "the timeout must be above 0 and at most 86400 seconds");
}

Request widened(Request request) {
  if (request.fields.has(GpuKey("availability"))) request.fields.add(availability_inputs());
  if (request.wants_availability()) {
    request.fields.add(health::fields_of_failures()).add(health::host_fields_of_failures());
    request.slow_fields.add(health::slow_fields_of_failures).add(slow_availability_inputs);
  }
  if (request.fields.has(GpuKey("availability.warning"))) request.fields.add({"pci.bus_id"});
  if (request.fields.overlaps({"claim.pid", "claim.user"})) request.fields.add({"uuid"});
  // It shows whether a driver that credits no work to any process can be believed.
  if (request.fields.overlaps(ProcessMeter::fields)) request.fields.add({"utilization.gpu"}).add(video_fields);
  FieldSet& fields = request.fields = catalog::with_inputs(request.fields);
  request.slow_fields = catalog::with_inputs(request.slow_fields);
  // What instances' processes hold is not unattributed.
  request.instances |= fields.overlaps(FieldSet::with(of_instances)) || fields.has(GpuKey("memory.unattributed")) ||
                       request.selection.names_instances();
  if (request.selection.needs_identifiers()) fields.add({"uuid", "serial", "pci.bus_id"});
  if (fields.overlaps(FieldSet::with(from_cuda))) fields.add({"uuid", "cuda.index", "mig.mode.current"});
  if (fields.has(PairKey("path"))) fields.add({"pci.bus_id", "nvlink.to_switches"});
  if (request.wants_other_devices()) fields.add({"pci.bus_id"});
  if (request.instances) request.slow_fields.add({"mig.mode.current"});
  if (request.instances && fields.overlaps(FieldSet::with(live))) fields.add({"mig.gpu_instance"});
  // How soon PCIe's counters wrap.
  if (fields.overlaps({"pcie.rx", "pcie.tx"})) request.slow_fields.add({"pcie.link.gen.max", "pcie.link.width.max"});
  return request;
}

}  // namespace gpufacts
