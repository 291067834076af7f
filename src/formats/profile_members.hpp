#pragma once

#include "formats/json_members.hpp"
#include "model/profile.hpp"

// The keys of a profile's parts. A new fact about a kernel is one more line here.
namespace gpufacts {

std::string_view saved_id(Framework framework);
std::string_view saved_id(KernelClass kind);
std::string_view saved_id(KernelTrait trait);
std::string_view saved_id(Transfer transfer);
std::string_view saved_id(IdleCause cause);
std::string_view saved_id(CallKind kind);
std::string_view saved_id(Origin origin);
/// Refuses frames that are no tree. The part is the one that holds them.
void check_frames(const Stacks& stacks, const JsonPart& part);

void members(auto& io, MaybeConst<TimeSpan> auto& span) {
  io("start", span.start);
  io("end", span.end);
}

void columns(auto& io, MaybeConst<TimeSpan> auto& span) { members(io, span); }

void file_and_line(auto& io, auto& line) {
  io("file", line.file);
  line.file.empty() ? io.absent("line") : io("line", line.line);
}

void members(auto& io, MaybeConst<SourceLine> auto& line) {
  file_and_line(io, line);
  io.quoting("source", line.source);
}

void members(auto& io, MaybeConst<Place> auto& place) {
  file_and_line(io, place);
  io.quoting("source", place.source);
  io("inside", place.inside);
  io("called_from", place.called_from);
  io("beneath", place.beneath);
}

void members(auto& io, MaybeConst<StackFrame> auto& frame) {
  io("caller", frame.caller);
  io("function", frame.function);
  io.choice("origin", frame.origin, saved_id);
  members(io, frame.line);
}

void members(auto& io, MaybeConst<Step> auto& step) {
  io.amount("seconds", step.seconds);
  io("median_seconds", step.median_seconds);
  io("energy", step.energy);
  io("count", step.count);
  io("kernels", step.kernels);
  io("micro_batch", step.is_micro_batch);
  members(io, step.span);
  io("flops", step.flops);
  io.percent("flops_coverage", step.flops_coverage);
  io.percent("share_of_peak", step.share_of_peak);
  io("peak_type", step.peak_type);
  io("estimate", step.is_estimate);
}

void name_and_class(auto& io, auto& kind) {
  io("name", kind.name);
  io.choice("class", kind.kernel_class, saved_id, KernelClass::other);
}

void members(auto& io, MaybeConst<KernelKind> auto& kind) {
  name_and_class(io, kind);
  io.choice("trait", kind.trait, saved_id, KernelTrait::none);
  io.choice("framework", kind.framework, saved_id, Framework::unknown);
  io("users", kind.is_users);
  io("double", kind.is_double);
  io.choice("transfer", kind.transfer, saved_id, Transfer::none);
}

void time_and_share(auto& io, auto& use) {
  io.amount("seconds", use.seconds);
  io.percent("share", use.share);
}

/// Each `row` is the part of a struct that the document's own lists hold.
void row(auto& io, MaybeConst<KernelUse> auto& use) {
  name_and_class(io, use.kind);
  io("count", use.count);
  time_and_share(io, use);
}

void members(auto& io, MaybeConst<KernelUse> auto& use) {
  members(io, use.kind);
  io("count", use.count);
  time_and_share(io, use);
}

void members(auto& io, MaybeConst<TensorShape> auto& shape) {
  io("type", shape.type);
  io("sizes", shape.sizes);
}

void members(auto& io, MaybeConst<LaunchShape> auto& shape) {
  io("grid", shape.grid);
  io("block", shape.block);
  io("registers", shape.registers);
  io("shared_bytes", shape.shared_bytes);
}

void members(auto& io, MaybeConst<OperatorUse::Kernel> auto& kernel) {
  members(io, kernel.kind);
  io("count", kernel.count);
  io.amount("seconds", kernel.seconds);
}

void row(auto& io, MaybeConst<OperatorUse> auto& use) {
  constexpr std::string_view unknown_work = "its work is not known";
  io("name", use.name);
  io("sizes", use.sizes);
  io("type", use.type);
  io("backward", use.is_backward);
  io("outer_name", use.outer_name);
  io("in_graph", use.is_in_graph);
  members(io, use.place);
  io("why_no_line", use.why_no_line);
  io("count", use.count);
  time_and_share(io, use);
  io.or_reason("flops", use.flops, unknown_work);
  io.or_reason("bytes", use.bytes, unknown_work);
  io.or_reason("limit_seconds", use.limit_seconds, "its work or the GPU's peak is not known");
}

void members(auto& io, MaybeConst<OperatorUse> auto& use) {
  row(io, use);
  io("limited_by_arithmetic", use.is_limited_by_arithmetic);
  io("stack", use.stack);
  io("inputs", use.inputs);
  io("kernels", use.kernels);
  io("launch", use.shape);
}

void row(auto& io, MaybeConst<IdleUse> auto& use) {
  io.choice("cause", use.cause, saved_id, IdleCause::host_work);
  members(io, use.place);
  time_and_share(io, use);
}

void members(auto& io, MaybeConst<IdleUse> auto& use) {
  row(io, use);
  io("stack", use.stack);
  io.percent("cpu_share", use.cpu_share);
}

void members(auto& io, MaybeConst<DriverCallUse> auto& use) {
  io("function", use.function);
  io.choice("kind", use.kind, saved_id, CallKind::other);
  io("operator", use.operator_name);
  members(io, use.place);
  io("count", use.count);
  io.amount("seconds", use.seconds);
}

void columns(auto& io, MaybeConst<StackUse> auto& use) {
  io("stack", use.stack);
  io("gpu_seconds", use.gpu_seconds);
  io("idle_seconds", use.idle_seconds);
  io("launches", use.launches);
  io("other_thread_seconds", use.other_thread_seconds);
}

void members(auto& io, EntryOf<IdleCause, std::vector<TimeSpan>> auto& stalls) {
  io.choice("cause", stalls.first, saved_id, IdleCause::host_work);
  io.table("spans", stalls.second);
}

void members(auto& io, MaybeConst<Phase> auto& phase) {
  members(io, phase.span);
  io("step", phase.step);
  io.amount("traced_seconds", phase.traced_seconds);
  io.percent("coverage", phase.coverage);
  io.percent("only_communicating", phase.only_communicating);
  io.percent("only_copying", phase.only_copying);
  io.percent("host_waiting", phase.host_waiting);
  io("kernels", phase.kernels);
  io("operators", phase.operators);
  io("idle", phase.idle);
  io("driver_calls", phase.driver_calls);
  io.table("stacks", phase.stacks);
  io("stalls", phase.stalls);
}

void columns(auto& io, MaybeConst<StepBin> auto& bin) {
  members(io, bin.span);
  io("count", bin.count);
}

void columns(auto& io, MaybeConst<TimedCollective> auto& collective) {
  io("number", collective.number);
  io("seconds", collective.seconds);
}

void members(auto& io, MaybeConst<TracedProcess> auto& process) {
  io("host", process.host);
  io("pid", process.pid);
  io("rank", process.rank);
  io("world_size", process.world_size);
  io("gpu", process.gpu);
  io.choice("framework", process.framework, saved_id, Framework::unknown);
  io("blocks_on_launches", process.blocks_on_launches);
  io("whole", process.whole);
  io("phases", process.phases);
  io.table("steps", process.steps);
  io.table("collectives", process.collectives);
  io.or_zero("collective_count", process.collective_count);
  io("first_compilation", process.first_compilation);
  io("frames", process.stacks.frames);
}

inline std::string_view timing_id(bool is_on_gpu) { return is_on_gpu ? "gpu" : "host"; }

void row(auto& io, MaybeConst<RegionUse> auto& use) {
  io("name", use.name);
  io("count", use.count);
  io.amount("seconds", use.seconds);
  io("median_seconds", use.median_seconds);
  io.table("newest", use.newest);
}

}  // namespace gpufacts
