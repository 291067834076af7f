#include "scenario.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <set>
#include <sstream>

namespace standin {
namespace {

std::string trimmed(const std::string& text) {
  const auto first = text.find_first_not_of(' ');
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(' ') - first + 1);
}

std::string unescaped(std::string text) {
  for (auto at = text.find("\\x"); at != std::string::npos; at = text.find("\\x", at + 1)) {
    text.replace(at, 4, 1, static_cast<char>(std::stoi(text.substr(at + 2, 2), nullptr, 16)));
  }
  return text;
}

std::string with_number(std::string text, std::string_view mark, int number) {
  for (auto at = text.find(mark); at != std::string::npos; at = text.find(mark)) {
    text.replace(at, mark.size(), std::to_string(number));
  }
  return text;
}

std::string included(const std::string& name) {
  const std::ifstream file(STANDIN_SCENARIOS "/" + name + ".txt");
  if (!file) die("no scenario is named " + name);
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

Section parse_section(const std::string& heading, Section section) {
  const auto words = split(heading);
  for (std::size_t i = 0; i < words.size() && heading != "all"; i += 2) {
    if (words[i] == "gpu") {
      section.gpus = Ranges(words.at(i + 1));
    } else if (words[i] == "mig") {
      section.slots = Ranges(words.at(i + 1));
    } else if (words[i] == "at") {
      section.from = std::stod(words.at(i + 1));
    } else if (words[i] == "after") {
      section.cue = words.at(i + 1);
      section.from = std::numeric_limits<double>::infinity();
    } else {
      die("bad section [" + heading + "]");
    }
  }
  return section;
}

Rule parse_rule(const std::string& line, const Section& section) {
  const auto equals = line.find('=');
  if (equals == std::string::npos) die("bad line: " + line);
  const std::string left = trimmed(line.substr(0, equals));
  const auto open = left.find('(');
  Rule rule{section, left.substr(0, open), {}, unescaped(trimmed(line.substr(equals + 1)))};
  if (open == std::string::npos) return rule;
  for (const auto& input : split(left.substr(open + 1, left.size() - open - 2))) rule.inputs.emplace_back(input);
  return rule;
}

/// A `*` stands for any text. Windows has no `fnmatch`.
bool matches(std::string_view pattern, std::string_view key) {
  const auto star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == key;
  if (!key.starts_with(pattern.substr(0, star))) return false;
  for (auto rest = star; rest <= key.size(); ++rest) {
    if (matches(pattern.substr(star + 1), key.substr(rest))) return true;
  }
  return false;
}

bool applies(const Rule& rule, const std::string& key, Device device, const Inputs& inputs, double time) {
  // Most rules differ at once, and a benchmark of gpufacts should not time this search.
  if ((rule.key[0] != key[0] && rule.key[0] != '*') || !matches(rule.key, key)) return false;
  for (std::size_t i = 0; i < rule.inputs.size(); ++i) {
    if (i >= inputs.size() || !rule.inputs[i].has(inputs[i])) return false;
  }
  const Section& section = rule.section;
  return section.gpus.has(device.gpu) && section.slots.has(device.slot) && time >= section.from.value_or(time);
}

}  // namespace

Ranges::Ranges(const std::string& text) {
  if (text == "*") return;
  for (const auto& range : split(text, ',')) {
    const auto ends = split(range, '-');
    ranges_.emplace_back(std::stoll(ends.front()), std::stoll(ends.back()));
  }
}

bool Ranges::has(long long number) const {
  return ranges_.empty() || std::any_of(ranges_.begin(), ranges_.end(),
                                        [&](auto range) { return range.first <= number && number <= range.second; });
}

void Scenario::parse(const std::string& text, const Section& outer) {
  Section section = outer;
  for (const auto& whole_line : split(text, '\n')) {
    const std::string line = trimmed(whole_line.substr(0, whole_line.find('#')));
    // Lines with a "!" describe the host, and are for tests/harness.
    if (line.empty() || line.starts_with('!')) continue;
    if (line.starts_with("include ")) {
      parse(included(split(line).at(1)), section);
    } else if (line.starts_with('[')) {
      section = parse_section(line.substr(1, line.size() - 2), outer);
      if (!section.cue.empty()) awaited_cues_.insert(section.cue);
    } else {
      rules_.push_back(parse_rule(line, section));
    }
  }
}

std::optional<std::string> Scenario::find(std::string_view key, Device device, const Inputs& inputs,
                                          double time) const {
  const std::string name(key);
  bool skips_faults = false;
  for (auto rule = rules_.rbegin(); rule != rules_.rend(); ++rule) {
    if (!applies(*rule, name, device, inputs, time)) continue;
    const std::string& value = rule->value;
    if (value == "normal") {
      skips_faults = true;
    } else if (!skips_faults || !(value.starts_with("error ") || value == "hang" || value == "absent")) {
      return with_number(with_number(value, "{gpu}", device.gpu), "{mig}", device.slot);
    }
  }
  return std::nullopt;
}

std::vector<double> Scenario::changes(double from, double to) const {
  std::set<double> times{to};
  for (const Rule& rule : rules_) {
    const double time = rule.section.from.value_or(to);
    if (from < time && time < to) times.insert(time);
  }
  return {times.begin(), times.end()};
}

std::optional<Scenario> Scenario::with_new_cues() const {
  std::optional<Scenario> cued;
  for (const std::string& cue : awaited_cues_) {
    const char* folder = std::getenv("STANDIN_CUES");
    if (folder == nullptr) die("a section waits for a cue, but STANDIN_CUES is not set");
    if (access((std::string(folder) + "/" + cue).c_str(), F_OK) != 0) continue;
    if (!cued) cued = *this;
    cued->awaited_cues_.erase(cue);
    const double now = seconds();
    for (Rule& rule : cued->rules_) {
      if (rule.section.cue == cue) rule.section.from = now;
    }
  }
  return cued;
}

double Scenario::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

long long Scenario::wall_microseconds(double time) const {
  const double shift = std::stod(find("wall_clock_shift", {}, {}, time).value_or("0"));
  const auto start = std::chrono::duration_cast<std::chrono::microseconds>(wall_start_.time_since_epoch());
  return start.count() + static_cast<long long>((time + shift) * 1e6);
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const auto end = std::min(text.find(separator), text.size());
    if (end > 0) parts.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

void die(const std::string& message) {
  std::fprintf(stderr, "stand-in driver: %s\n", message.c_str());
  std::abort();
}

}  // namespace standin
