#include "call.hpp"

#include <cmath>
#include <cstdlib>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "standin.hpp"

namespace standin {
namespace {

struct Stage {
  std::mutex mutex;
  std::shared_ptr<const Scenario> scenario;
  std::map<std::string, int> calls;
  /// ThreadSanitizer cannot see this library's reference counts, so it would take the freeing of one for a race.
  std::vector<std::shared_ptr<const Scenario>> earlier_scenarios;

  void replace(std::shared_ptr<const Scenario> next) {
    earlier_scenarios.push_back(std::exchange(scenario, std::move(next)));
  }
};

// Never destroyed, since a hung call outlives main.
Stage& stage() {
  static Stage* const one = [] {
    around_forks([] { stage().mutex.lock(); }, [] { stage().mutex.unlock(); });
    return new Stage;
  }();
  return *one;
}

thread_local int this_threads_calls = 0;

std::shared_ptr<const Scenario> current() {
  const std::lock_guard lock(stage().mutex);
  if (!stage().scenario) {
    const char* text = std::getenv("STANDIN_SCENARIO");
    const std::string chosen = text != nullptr ? text : "h100";
    const bool is_name = chosen.find_first_of(" \n") == std::string::npos;
    stage().scenario = std::make_shared<Scenario>(is_name ? "include " + chosen : chosen);
  }
  if (auto cued = stage().scenario->with_new_cues()) stage().replace(std::make_shared<Scenario>(std::move(*cued)));
  return stage().scenario;
}

void log_call(const char* function, Device device, const Inputs& inputs) {
  ++this_threads_calls;
  {
    const std::lock_guard lock(stage().mutex);
    ++stage().calls[function];
  }
  const char* path = std::getenv("STANDIN_LOG");
  if (path == nullptr) return;
  std::string line = function;
  for (const int number : {own_thread_id(), device.gpu, device.slot}) line.append(" ").append(std::to_string(number));
  for (const long long input : inputs) line.append(" ").append(std::to_string(input));
  line += '\n';
  if (!append_to(path, line)) die(std::string("cannot write ") + path);
}

// The integral from time 0 of "N", "square FIRST SECOND PERIOD" or "steps TIME:N TIME:N ...".
double area(const std::string& curve, double time) {
  const auto words = split(curve);
  if (words.at(0) == "square") {
    const double first = std::stod(words.at(1));
    const double second = std::stod(words.at(2));
    const double period = std::stod(words.at(3));
    const double cycles = std::floor(time / period);
    const double rest = time - cycles * period;
    return cycles * period * (first + second) / 2 + first * std::min(rest, period / 2) +
           second * std::max(rest - period / 2, 0.0);
  }
  if (words[0] != "steps") return std::stod(words[0]) * time;
  double level = std::stod(split(words.at(1), ':').at(1));
  double sum = level * time;
  for (std::size_t i = 2; i < words.size(); ++i) {
    const auto step = split(words[i], ':');
    sum += (std::stod(step.at(1)) - level) * std::max(time - std::stod(step[0]), 0.0);
    level = std::stod(step[1]);
  }
  return sum;
}

double integrate(const Scenario& scenario, std::string_view key, Device device, const Inputs& inputs, double from,
                 double to) {
  double sum = 0;
  for (const double end : scenario.changes(from, to)) {
    const std::string curve = scenario.find(key, device, inputs, from).value_or("0");
    if (!curve.starts_with("error ")) sum += area(curve, end) - area(curve, from);
    from = end;
  }
  return sum;
}

}  // namespace

Call::Call(const char* function, Device device, Inputs inputs)
    : function_(function), device_(device), inputs_(std::move(inputs)) {
  log_call(function_, device_, inputs_);
  while (true) {
    scenario_ = current();
    time_ = scenario_->seconds();
    if (scenario_->find(function_, device_, inputs_, time_) != "hang") return;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

Call Call::unlogged() {
  Call call;
  call.scenario_ = current();
  call.time_ = call.scenario_->seconds();
  return call;
}

Call Call::about(Device device) const {
  Call other = *this;
  other.device_ = device;
  return other;
}

std::optional<std::string> Call::find(std::string_view key, const Inputs& inputs) const {
  auto value = scenario_->find(key, device_, inputs, time_);
  if (value && value->starts_with("error ")) throw Failure{std::stoi(split(*value).at(1))};
  return value;
}

std::string Call::fact(std::string_view key) const {
  auto value = find(key);
  if (!value) die(std::string("the scenario lacks ").append(key));
  return *value;
}

double Call::integral(std::string_view key, double from, double to, const Inputs& inputs) const {
  static_cast<void>(find(key, inputs));
  return integrate(*scenario_, key, device_, inputs, from, to);
}

bool is_absent(const char* function) {
  const auto scenario = current();
  return scenario->find(function, {}, {}, scenario->seconds()) == "absent";
}

Address parse_address(const std::string& bus_id) {
  const auto parts = split(bus_id, ':');
  const auto part = [&](std::size_t at) { return static_cast<unsigned>(std::stoul(parts.at(at), nullptr, 16)); };
  return {part(0), part(1), part(2)};
}

void play(const std::string& text) {
  auto scenario = std::make_shared<Scenario>(text);
  const std::lock_guard lock(stage().mutex);
  stage().replace(std::move(scenario));
  stage().calls.clear();
  this_threads_calls = 0;
}

double seconds() { return current()->seconds(); }

double joules(int gpu, double from, double to) { return integrate(*current(), "power", {gpu}, {}, from, to); }

int calls(const std::string& function) {
  const std::lock_guard lock(stage().mutex);
  return stage().calls[function];
}

int calls_on_this_thread() { return this_threads_calls; }

}  // namespace standin
