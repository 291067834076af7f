#include "formats/saved_samples.hpp"

#include <algorithm>
#include <functional>
#include <gpufacts/error.hpp>
#include <set>

#include "base/format.hpp"
#include "base/pci.hpp"
#include "base/text.hpp"
#include "base/written_time.hpp"
#include "formats/smi_failures.hpp"
#include "formats/smi_log.hpp"

// Only the chosen sample is parsed, so the others are searched for the little that is needed of them.
namespace gpufacts {
namespace {

/// A time is typed to the minute, so one this near to a log's ends means that end.
constexpr std::chrono::minutes reach_of_a_log{1};

std::string_view value_after(std::string_view sample, std::string_view label) {
  const std::size_t place = sample.find(label);
  if (place == std::string_view::npos) return {};
  sample.remove_prefix(place + label.size());
  sample.remove_prefix(std::min(sample.find_first_not_of(" \t:\""), sample.size()));
  return sample.substr(0, sample.find_first_of("\"<\n"));
}

struct Labels {
  std::string_view time;
  std::string_view device_id;
};

Labels labels_in(SavedKind kind) {
  if (kind == SavedKind::json) return {"\"timestamp\"", "\"pci.device_id\""};
  if (kind == SavedKind::xml) return {"<timestamp>", "<pci_device_id>"};
  return {"Timestamp", "Device Id"};
}

std::optional<WallTime> time_of(std::string_view sample, SavedKind kind) {
  const std::string_view text = value_after(sample, labels_in(kind).time);
  if (kind == SavedKind::json) return moment_of_timestamp(text);
  const std::optional<WrittenTime> time = time_at_start(text, smi::time_pattern);
  return time ? time->first_moment() : std::nullopt;
}

std::set<std::string_view> uuids_in(std::string_view sample) {
  constexpr std::string_view example = "GPU-01234567-0123-0123-0123-0123456789ab";
  std::set<std::string_view> uuids;
  for (std::size_t at = sample.find("GPU-"); at != std::string_view::npos; at = sample.find("GPU-", at + 1)) {
    const std::string_view uuid = sample.substr(at, example.size());
    if (std::ranges::count(uuid, '-') == std::ranges::count(example, '-')) uuids.insert(uuid);
  }
  return uuids;
}

std::set<std::string_view> models_in(std::string_view sample, SavedKind kind) {
  constexpr std::size_t longest_line = 100;
  const std::string vendor = formatted("{:04X}", nvidia_vendor_id);
  const std::string_view label = labels_in(kind).device_id;
  std::set<std::string_view> models;
  for (std::size_t at = sample.find(label); at != std::string_view::npos; at = sample.find(label, at + 1)) {
    const std::string_view id = trim(value_after(sample.substr(at, longest_line), label));
    if (id.ends_with(vendor)) models.insert(id);
  }
  return models;
}

// A GPU may be lost on the way, so one that is in both is enough.
void refuse_several_machines(const std::vector<SavedDocument>& samples,
                             const std::function<std::set<std::string_view>(std::string_view)>& ids_in) {
  std::set<std::string_view> known;
  for (const SavedDocument& sample : samples) {
    std::set<std::string_view> ids = ids_in(sample.text);
    const auto is_known = [&](std::string_view id) { return known.contains(id); };
    if (!known.empty() && !ids.empty() && std::ranges::none_of(ids, is_known))
      throw Error(ErrorCode::bad_input,
                  "it holds the documents of different machines or GPUs; save each in a file of its own");
    known.merge(ids);
  }
}

std::size_t place_at(WallTime at, const std::vector<SavedDocument>& samples, SavedKind kind) {
  std::vector<std::pair<WallTime, std::size_t>> by_time;
  for (std::size_t place = 0; place < samples.size(); ++place) {
    const std::optional<WallTime> time = time_of(samples[place].text, kind);
    if (time) by_time.emplace_back(std::chrono::floor<std::chrono::seconds>(*time), place);
  }
  if (by_time.empty()) throw Error(ErrorCode::bad_input, "its samples have no times for --at to choose by");
  std::ranges::sort(by_time);
  const WallTime first = by_time.front().first;
  const WallTime last = by_time.back().first;
  if (at < first - reach_of_a_log || at > last + reach_of_a_log) {
    throw Error(ErrorCode::bad_input, formatted("it has no sample of {}; it covers {} to {}", local_date_and_time(at),
                                                local_date_and_time(first), local_date_and_time(last)));
  }
  const auto later = std::ranges::upper_bound(by_time, at, {}, &std::pair<WallTime, std::size_t>::first);
  return later == by_time.begin() ? later->second : std::prev(later)->second;
}

}  // namespace

ChosenSample choose_sample(const SavedText& file, std::optional<WallTime> at) {
  std::vector<SavedDocument> samples = file.documents();
  const SavedDocument last = samples.back();
  if (samples.size() > 1) {
    refuse_several_machines(samples, uuids_in);
    // People mask UUIDs alike.
    refuse_several_machines(samples, [&](std::string_view sample) { return models_in(sample, file.kind()); });
  }
  // A loop may have been stopped by the failure that it printed last.
  const auto is_useless = [](const SavedDocument& sample) {
    return !sample.is_whole && !smi::has_a_failure(sample.text);
  };
  const std::size_t cut_off = std::erase_if(samples, is_useless);
  if (samples.empty()) return {last, {0, cut_off}};
  const std::size_t place = at && samples.size() > 1 ? place_at(*at, samples, file.kind()) : samples.size() - 1;
  return {samples[place], {samples.size(), cut_off}};
}

}  // namespace gpufacts
