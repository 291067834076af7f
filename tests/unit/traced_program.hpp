#pragma once

#include "analysis/findings.hpp"
#include "base/format.hpp"
#include "profile/builder.hpp"
#include "unit/support.hpp"

namespace gpufacts {

/// Writes the records of a tracer that labels and times everything, for a program on simulated time. The GPU is a
/// queue.
class TracedProgram {
 public:
  /// From the outermost in. Each is "FILE:FUNCTION:LINE", and a file that starts with a package is installed.
  using Stack = std::vector<std::string>;
  struct Operator {
    std::string name{};
    std::string inputs{};
    std::string outputs{};
    std::string outer{};
  };

  explicit TracedProgram(std::string_view process = "pid=7", std::map<std::int64_t, std::string> sources = {})
      : sources_(std::move(sources)) {
    add(formatted("process {}", process));
    add("device id=0 text=GPU-1");
    add("mode time=0 level=2");
    add("shape id=1 grid=4096,1,1 block=256,1,1");
    add("shape id=2 grid=4,1,1 block=256,1,1");
  }

  void add(const std::string& line) { builder_.add_line(1, line); }

  void launch(const Stack& stack, const std::string& kernel, double seconds, const Operator& call,
              bool is_small = false) {
    const int name = id_of("name", kernel, "text=" + kernel);
    host(stack, launch_seconds);
    add_call(stack, id_of("symbol", kernel, "kind=0 function=cuLaunchKernel text=" + kernel), 0, call);
    const double start = std::max(now_, idle_from_);
    add(formatted("kernel time={} span={} name={} shape={} call={}", nanoseconds(start), nanoseconds(seconds), name,
                  is_small ? 2 : 1, calls_));
    idle_from_ = start + seconds;
  }

  void wait(const Stack& stack, const std::string& operator_name = "item") {
    const double held = std::max(0.0, idle_from_ - now_);
    host(stack, held);
    add_call(stack, id_of("symbol", "wait", "kind=3 function=cuStreamSynchronize"), held, {.name = operator_name});
  }

  /// With another thread's stack, that one runs meanwhile in place of this one.
  void host(const Stack& stack, double seconds, const Stack& other = {}) {
    for (now_ += seconds; next_sample_ < now_; next_sample_ += sample_seconds) {
      const std::int64_t time = nanoseconds(next_sample_);
      add(formatted("sample time={} stack={} cpu={}", time, stack_id(stack),
                    other.empty() ? nanoseconds(sample_seconds) : 0));
      if (!other.empty() && ++other_samples_ % 100 == 0)
        add(formatted("sample time={} stack={} other=1", time, stack_id(other)));
    }
  }

  /// Of an H100 that has this share of its memory in use.
  gpufacts::Run finish(double memory_share = 0.1) {
    const double end = std::max(now_, idle_from_);
    add(formatted("progress time={} lag=0", nanoseconds(end)));
    Recording recording;
    recording.gpu.set("index", 0);
    recording.gpu.set("uuid", "GPU-1");
    recording.gpu.set("sm.count", 132);
    recording.gpu.set("memory.total", 80e9);
    recording.gpu.set("peak.bandwidth", 3.35e12);
    recording.gpu.set("peak.fp32", 67e12);
    recording.gpu.set("peak.tensor.tf32", 495e12);
    recording.gpu.set("peak.tensor.fp16", 989e12);
    recording.gpu.set("peak.tensor.bf16", 989e12);
    recording.intervals.push_back({.start = 0, .end = end, .peak_memory = memory_share * 80e9});
    gpufacts::Run run{
        .command = {"python", "train.py"}, .duration = end, .exit_code = 0, .gpus = {{.recording = recording}}};
    std::move(builder_).finish(run);
    run.findings = findings_in(run);
    return run;
  }

 private:
  static constexpr double launch_seconds = 10e-6;
  static constexpr double sample_seconds = 0.00101;

  static std::int64_t nanoseconds(double seconds) { return std::llround(1e9 * seconds); }

  std::string source_text() {
    std::string text;
    const std::int64_t last = sources_.empty() ? 0 : sources_.rbegin()->first;
    for (std::int64_t line = 1; line <= last; ++line) text += sources_[line] + "\n";
    return text;
  }

  int id_of(const std::string& kind, const std::string& key, const std::string& definition) {
    auto& ids = ids_[kind];
    const auto [entry, is_new] = ids.try_emplace(key, ids.size() + 1);
    if (is_new) add(formatted("{} id={} {}", kind, entry->second, definition));
    return entry->second;
  }

  int stack_id(const Stack& stack) {
    int caller = 0;
    for (const std::string& frame : stack) {
      const std::vector<std::string_view> parts = split(frame, ':');
      const std::string function =
          formatted("name={} text=/{}/{}", parts[1], contains(parts[0], "/") ? "site-packages" : "home", parts[0]);
      const std::string words =
          formatted("caller={} function={} line={}", caller, id_of("function", function, function), parts[2]);
      caller = id_of("frame", words, words);
    }
    return caller;
  }

  void add_call(const Stack& stack, int symbol, double held, const Operator& call) {
    const std::string words =
        formatted("outer={} inputs={} outputs={} text={}", call.outer.empty() ? call.name : call.outer, call.inputs,
                  call.outputs, call.name);
    add(formatted("label stack={} operator={} backward=0 calls={}", stack_id(stack),
                  call.name.empty() ? 0 : id_of("operator", words, words), ++calls_));
    add(formatted("calls time={} span={} thread=1 first={} symbols={} held={}", nanoseconds(now_ - held),
                  nanoseconds(held), calls_, symbol, nanoseconds(held)));
  }

  std::map<std::int64_t, std::string> sources_;
  profile::Builder builder_{0, {}, python::Sources([this](const std::string&) { return source_text(); })};
  std::map<std::string, std::map<std::string, int>> ids_;
  double now_ = 0;
  double idle_from_ = 0;
  double next_sample_ = 0;
  std::int64_t calls_ = 0;
  int other_samples_ = 0;
};

}  // namespace gpufacts
