// Judges a recording of tests/gpu/record.py as gpufacts would have: replay run|profile text|json|html < RECORDING
//
//   gpu FIELD VALUE               run SECONDS EXIT_CODE IS_FULL CORES      source FILE |NEXT LINE
//   interval|power|host START END NAME=VALUE...                             from PROCESS
//
// `printed` and `ends` hold the program's own timing. Any other line is from that process's tracer. There, KEY~NUMBER
// is a difference from the last number with that key in a record of that kind.
#include <iostream>

#include "analysis/attribution.hpp"
#include "analysis/findings.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "formats/run_json.hpp"
#include "profile/builder.hpp"
#include "report/run_report.hpp"
#include "terminal/style.hpp"
#include "views/run.hpp"

namespace gpufacts::replay {

class Words {
 public:
  explicit Words(std::string_view text) : text_(text) {}

  std::string_view word() { return take_word(text_); }
  std::int64_t number() { return parse_integer(word()).value(); }
  std::string_view rest() { return trim(std::exchange(text_, {})); }
  [[nodiscard]] bool has_more() const { return !trim(text_).empty(); }

 private:
  std::string_view text_;
};

double real_in(Words& words) { return parse_real(words.word()).value(); }

class Replay {
 public:
  void add(std::string_view line) {
    Words words(line);
    const std::string_view kind = words.word();
    if (kind == "gpu") return add_fact(words);
    if (kind == "run") return start(words);
    if (kind == "interval" || kind == "power" || kind == "host") return add_counters(kind, words);
    if (kind == "from") process_ = static_cast<std::uint64_t>(words.number());
    if (kind == "from" || kind == "printed" || kind == "ends") return;
    if (kind != "source") return add_traced(kind, words);
    const std::string file(words.word());
    sources_[file].append(line.substr(line.find('|') + 1)).push_back('\n');
  }

  Run finish(bool is_traced) && {
    recording_.gpu.fill(Scope::gpu, FieldSet::with(averaged), {Reason::not_supported});
    recording_.energy = Energy{.joules = joules_, .resolution = 0.02};
    recording_.processes = std::vector<SeenProcess>{{.process = {}, .owner = SeenProcess::Owner::us}};
    run_.gpus.push_back(attributed(recording_, true, false));
    if (is_traced) std::move(*builder_).finish(run_);
    run_.findings = findings_in(run_);
    return std::move(run_);
  }

 private:
  void add_fact(Words& words) {
    const Field& field = field_named(Scope::gpu, words.word());
    const std::string text(words.rest());
    Value value = text;
    if (field.type() == Type::integer) value = parse_integer(text).value();
    if (field.type() == Type::real) value = parse_real(text).value();
    recording_.gpu.put(field, value);
  }

  void start(Words& words) {
    recording_.gpu.set("index", 0);
    run_.duration = real_in(words);
    run_.exit_code = static_cast<int>(words.number());
    const profile::Options options{.is_full = words.number() != 0};
    run_.host = {.cores = static_cast<int>(words.number()), .has_cuda_process = true};
    builder_.emplace(0, options, python::Sources([this](const std::string& file) { return sources_[file]; }));
  }

  void add_counters(std::string_view kind, Words& words) {
    const TimeSpan span{real_in(words), real_in(words)};
    std::map<std::string, double> levels;
    while (words.has_more()) {
      const std::vector<std::string_view> pair = split(words.word(), '=');
      levels[std::string(pair.at(0))] = parse_real(pair.at(1)).value();
    }
    if (kind == "interval") return add_interval(span, levels);
    if (kind == "power") {
      recording_.power_steps.push_back({span.start, span.end, levels.at("power")});
      recording_.recent_power.push_back(recording_.power_steps.back());
      joules_ += levels.at("power") * span.seconds();
      return;
    }
    const HostInterval rates{.main_cpu = levels.at("cpu.main"),
                             .worker_cpu = levels.at("cpu.workers"),
                             .compiler_cpu = levels.at("cpu.compilers"),
                             .worker_seconds = levels.at("workers"),
                             .disk_wait_seconds = levels.at("waiting_for_disk"),
                             .bytes_read = levels.at("read"),
                             .bytes_written = levels.at("written")};
    run_.host.intervals.emplace_back(HostInterval{.start = span.start, .end = span.end}).add(rates, span.seconds());
  }

  void add_interval(const TimeSpan& span, const std::map<std::string, double>& levels) {
    Interval interval{.start = span.start, .end = span.end};
    for (const auto& [name, level] : levels) {
      const Integral sum{level * span.seconds(), span.seconds()};
      const Integral share{sum.value / 100, sum.seconds};
      if (name == "memory.used") interval.peak_memory = level;
      if (name == "temperature.gpu") interval.hottest = level;
      if (name == "throttled") interval.sums.throttled = share;
      if (name == "throttled.power") interval.sums.throttled_by_power = share;
      if (name == "throttled.thermal") interval.sums.throttled_by_heat = share;
      const Field* field = find_field(Scope::gpu, name);
      if (field != nullptr && field->is(averaged)) interval.sums.of(*field) = sum;
    }
    for (const PowerStep& step : recording_.power_steps) {
      const double overlap = span.overlap_with(step.start, step.end);
      interval.sums.energy += {step.watts * overlap, overlap};
    }
    recording_.intervals.push_back(interval);
    builder_->add_readings(recording_.gpu, interval);
  }

  void add_traced(std::string_view kind, Words& words) {
    std::string line(kind);
    for (std::string_view word = words.word(); !word.empty(); word = words.word()) {
      const std::size_t mark = word.find_first_of("=~");
      if (word.starts_with("text=") || word[mark] == '=') {
        line.append(" ").append(word);
        if (word.starts_with("text=") && words.has_more()) line.append(" ").append(words.rest());
        continue;
      }
      std::int64_t& last = last_numbers_[formatted("{} {}", kind, word.substr(0, mark))];
      line += formatted(" {}=", word.substr(0, mark));
      for (const std::string_view difference : split(word.substr(mark + 1), ',')) {
        line += formatted("{},", last += parse_integer(difference).value());
      }
      line.pop_back();
    }
    builder_->add_line(process_, line);
  }

  Run run_{.command = {"recorded"}};
  Recording recording_;
  double joules_ = 0;
  std::optional<profile::Builder> builder_;
  std::map<std::string, std::string> sources_;
  std::uint64_t process_ = 0;
  std::map<std::string, std::int64_t> last_numbers_;
};

}  // namespace gpufacts::replay

int main(int count, char** words) {
  using namespace gpufacts;
  const std::vector<std::string> arguments(words + 1, words + count);
  replay::Replay replay;
  std::ios::sync_with_stdio(false);
  for (std::string line; std::getline(std::cin, line);) replay.add(line);
  const Run run = std::move(replay).finish(arguments.at(0) == "profile");
  const Style style = Style::of(standard_output);
  if (arguments.at(1) == "text") std::cout << style.render(run_view(run, style.width));
  if (arguments.at(1) == "json") std::cout << json_text(to_json(run)) << "\n";
  if (arguments.at(1) == "html") std::cout << run_report(run);
}
