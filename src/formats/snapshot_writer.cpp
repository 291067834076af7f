#include "formats/json_object.hpp"
#include "formats/snapshot_json.hpp"

namespace gpufacts {
namespace {

Json record_json(const Record& record) { return JsonObject().add(record).with_reasons(); }

Json problem_json(const Problem& problem) {
  return JsonObject()
      .add("id", problem.id)
      .add("message", problem.message)
      .add("advice", problem.advice)
      .add(problem.unknown_keys)
      .done();
}

}  // namespace

Json gpu_json(const Gpu& gpu) {
  JsonObject object;
  object.add(gpu);
  if (gpu.processes) {
    object.add("processes", json_array(*gpu.processes, record_json));
  } else if (gpu.processes.missing() != Missing{Reason::not_read}) {
    object.add("processes", gpu.processes.missing());
  }
  return object.add("mig", json_array(gpu.mig, gpu_json)).with_reasons();
}

Json to_json(const Snapshot& snapshot) {
  JsonObject document(snapshot_format, snapshot_version);
  if (!snapshot.recording.empty()) document.add("recording", snapshot.recording);
  document.add("system", record_json(snapshot.system))
      .add("gpus", json_array(snapshot.gpus, gpu_json))
      .add("pairs", json_array(snapshot.pairs, record_json))
      .add("other_devices", json_array(snapshot.other_devices, record_json));
  if (snapshot.node != Node() || snapshot.system.holds(SystemKey("count.rdma_ports"))) {
    document.add("rdma_ports", json_array(snapshot.node.rdma_ports, record_json))
        .add("pci_devices", json_array(snapshot.node.pci_devices, record_json));
  }
  return document.add("problems", json_array(snapshot.problems, problem_json)).add(snapshot.unknown_keys).done();
}

}  // namespace gpufacts
