#include "inject/record_encoder.hpp"

#include <cstdlib>

namespace gpufacts::inject {
namespace {

using protocol::CopyKind;

/// A smaller change of the shift is the noise of reading two clocks.
constexpr std::int64_t least_clock_step_nanoseconds = 200'000;
constexpr std::size_t most_open_ranges = 4096;
constexpr std::size_t longest_range_name = 100;

/// Not above 0 for a record that CUPTI could not time, or that a forced flush has delivered unfinished.
std::int64_t duration_of(const auto& record) {
  return record.start == 0 ? 0 : static_cast<std::int64_t>(record.end) - static_cast<std::int64_t>(record.start);
}

CopyKind kind_of(const cupti::Copy& copy) {
  if (copy.kind == cupti::fill) return CopyKind::fill;
  if (copy.kind == cupti::peer_copy) return CopyKind::between_devices;
  if (copy.direction == cupti::host_to_device || copy.direction == cupti::host_to_array) {
    return copy.source == cupti::pageable_memory ? CopyKind::pageable_to_device : CopyKind::pinned_to_device;
  }
  if (copy.direction == cupti::device_to_host || copy.direction == cupti::array_to_host) {
    return copy.destination == cupti::pageable_memory ? CopyKind::device_to_pageable : CopyKind::device_to_pinned;
  }
  return CopyKind::within_device;
}

}  // namespace

void RecordEncoder::set_clock_shift(std::int64_t nanoseconds) {
  if (std::abs(nanoseconds - clock_shift_) > least_clock_step_nanoseconds) clock_shift_ = nanoseconds;
}

void RecordEncoder::note_device(std::uint32_t device) {
  if (devices_.insert(device).second) new_devices_.push_back(device);
}

std::uint32_t RecordEncoder::shape_of(const cupti::Kernel& kernel, Batch& batch) {
  const std::int32_t shared_bytes = kernel.static_shared_bytes + kernel.dynamic_shared_bytes;
  const Ids::Id id = shapes_.of(hash_of(kernel.grid, kernel.block, kernel.registers, shared_bytes));
  if (id.is_new) {
    batch.names.begin("shape").add("id", id.number).add_list("grid", kernel.grid).add_list("block", kernel.block);
    batch.names.add("registers", kernel.registers).add("shared", shared_bytes).end();
  }
  return id.number;
}

void RecordEncoder::add_kernel(const cupti::Kernel& kernel, Batch& batch) {
  const std::int64_t duration = duration_of(kernel);
  if (duration <= 0) {
    ++batch.untimed;
    return;
  }
  const std::string_view name = kernel.name != nullptr ? kernel.name : "";
  const Ids::Id id = names_.of(std::hash<std::string_view>()(name));
  if (id.is_new) batch.names.begin("name").add("id", id.number).end_with(name);
  note_device(kernel.device);
  Lines& record = batch.records.begin("kernel").add("time", steady(kernel.start)).add("span", duration);
  record.add("device", kernel.device).add("stream", kernel.stream);
  record.add("name", id.number).add("shape", shape_of(kernel, batch));
  record.add("call", log_.number_of(kernel.correlation)).end();
  batch.kernel_nanoseconds += static_cast<std::uint64_t>(duration);
}

void RecordEncoder::add_copy(const cupti::Copy& copy, Batch& batch) {
  if (duration_of(copy) <= 0) {
    ++batch.untimed;
    return;
  }
  note_device(copy.device);
  const std::uint32_t correlation = copy.kind == cupti::peer_copy ? copy.correlation_between_gpus : copy.correlation;
  Lines& record = batch.records.begin("copy").add("time", steady(copy.start)).add("span", duration_of(copy));
  record.add("device", copy.device).add("stream", copy.stream).add("kind", kind_of(copy)).add("bytes", copy.bytes);
  record.add("call", log_.number_of(correlation)).end();
}

void RecordEncoder::add_marker(const cupti::Marker& marker, Batch& batch) {
  if ((marker.flags & cupti::marker_start) != 0 && marker.name != nullptr) {
    // A program need not end its ranges.
    if (open_ranges_.size() == most_open_ranges) open_ranges_.erase(open_ranges_.begin());
    open_ranges_[marker.id] = {marker.time, std::string(std::string_view(marker.name).substr(0, longest_range_name))};
  } else if ((marker.flags & cupti::marker_end) != 0) {
    const auto range = open_ranges_.extract(marker.id);
    if (!range) return;
    const auto& [start, name] = range.mapped();
    batch.records.begin("range").add("time", steady(start)).add("span", steady(marker.time) - steady(start));
    batch.records.add("thread", marker.thread).end_with(name);
  }
}

void RecordEncoder::add(const cupti::Record& record, Batch& batch) {
  switch (record.kind) {
    case cupti::concurrent_kernel: return add_kernel(reinterpret_cast<const cupti::Kernel&>(record), batch);
    case cupti::copy:
    case cupti::fill:
    case cupti::peer_copy: return add_copy(reinterpret_cast<const cupti::Copy&>(record), batch);
    case cupti::marker: return add_marker(reinterpret_cast<const cupti::Marker&>(record), batch);
  }
}

}  // namespace gpufacts::inject
