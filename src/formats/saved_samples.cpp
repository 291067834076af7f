#include "formats/saved_samples.hpp"

#include <algorithm>
#include <gpufacts/error.hpp>
#include <set>

#include "base/format.hpp"
#include "base/pci.hpp"
#include "base/text.hpp"
#include "base/written_time.hpp"
#include "formats/pasted_lines.hpp"
#include "formats/saved_limits.hpp"
#include "formats/smi_failures.hpp"
#include "formats/smi_log.hpp"
#include "formats/smi_query.hpp"
#include "formats/smi_table.hpp"
#include "formats/smi_text.hpp"

// Only the chosen sample is parsed, so the others are searched for the little that is needed of them.
namespace gpufacts {
namespace {

/// A time is typed to the minute, so one this near to a log's ends means that end.
constexpr std::chrono::minutes reach_of_a_log{1};
/// Fewer answers than this were pasted one by one.
constexpr std::size_t shortest_loop = 3;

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

std::optional<WallTime> time_of(const SavedDocument& sample, SavedKind kind) {
  const auto written = [&] { return value_after(sample.text, labels_in(kind).time); };
  if (kind == SavedKind::json) return moment_of_timestamp(written());
  const std::optional<WrittenTime> time =
      kind == SavedKind::smi_query
          ? smi::time_of_query(sample)
          : time_at_start(kind == SavedKind::smi_table ? smi::time_of_table(sample.text) : written(),
                          smi::time_pattern);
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

/// What the samples so far have said of which machine they are.
class KnownIds {
 public:
  // A GPU may be lost on the way, so one that is in both is enough.
  void add(const std::set<std::string_view>& ids) {
    const auto is_known = [&](std::string_view id) { return ids_.contains(id); };
    if (!ids_.empty() && !ids.empty() && std::ranges::none_of(ids, is_known)) refuse_different_machines();
    for (const std::string_view id : ids) {
      if (ids_.size() < RowLimits().instances && !is_known(id)) ids_.emplace(id);
    }
  }

 private:
  std::set<std::string, std::less<>> ids_;
};

/// What stands between two answers, and so tells whether one command gave both.
struct Gap {
  std::optional<Prompt> prompt;
  bool has_words = false;

  Gap(std::string_view text, const SavedDocument& next, SavedKind kind) {
    if (kind == SavedKind::smi_text) text = next.before;
    for (const std::string_view line : split(text, '\n')) {
      const std::optional<Prompt> typed = prompt_in(line);
      if (typed && contains(typed->command, "nvidia-smi")) prompt = typed;
      const bool is_its_head = contains(line, "NVSMI LOG") || line.starts_with("<?xml") ||
                               (kind == SavedKind::smi_query && !typed && trim(line) == trim(next.before));
      if (is_its_head) break;
      has_words |= line.find_first_of("aeiou") != nowhere && !smi::has_a_failure(line);
    }
  }
};

/// Tables have no UUID, so those of a cluster's nodes look like one node at several times.
class TableErrors {
 public:
  void add(const smi::TableOutline& table, const Gap& gap) {
    // The prompt of `ssh node1 nvidia-smi` names another host.
    const bool names_its_host =
        gap.prompt && !gap.prompt->host.empty() && gap.prompt->command.starts_with("nvidia-smi");
    all_name_their_host_ &= names_its_host;
    has_words_between_ |= count_++ > 0 && gap.has_words;
    most_error_cells_ = std::max(most_error_cells_, table.error_cells);
    has_had_ecc_errors_ |= table.counts_ecc_errors;
    has_lost_error_cells_ = table.error_cells < most_error_cells_;
    has_lost_ecc_errors_ = has_had_ecc_errors_ && !table.counts_ecc_errors;
  }

  // A sensor may fail for a moment, but only a reset clears ECC errors.
  [[nodiscard]] bool may_be_another_machines() const {
    const bool is_a_plain_loop = count_ >= shortest_loop && !has_words_between_;
    return !all_name_their_host_ && (has_lost_ecc_errors_ || (has_lost_error_cells_ && !is_a_plain_loop));
  }

 private:
  std::size_t count_ = 0;
  bool all_name_their_host_ = true;
  bool has_words_between_ = false;
  std::size_t most_error_cells_ = 0;
  bool has_had_ecc_errors_ = false;
  // In the last table.
  bool has_lost_error_cells_ = false;
  bool has_lost_ecc_errors_ = false;
};

class SampleChooser {
 public:
  SampleChooser(SavedKind kind, std::optional<WallTime> at) : kind_(kind), at_(at) {}

  /// Of a file that has no other.
  void add_alone(const KeptDocument& sample) { choose({sample}); }

  void add(KeptDocument sample, std::string_view since_the_last) {
    const std::size_t gpus = note_its_machine(sample.document.text);
    if (kind_ == SavedKind::json) return choose({sample});
    SavedDocument& document = sample.document;
    const Gap gap(since_the_last, document, kind_);
    if (kind_ == SavedKind::smi_table) table_errors_.add(last_table_, gap);
    // These have nothing else to tell two machines of one make apart.
    if (gap.prompt && !gap.prompt->host.empty() && uuids_in(document.text).empty()) hosts_.add({gap.prompt->host});
    if (answers_another_command(document, gap, gpus)) {
      begin_a_command();
      // It seemed cut off beside the answer before it.
      if (kind_ == SavedKind::smi_text) document.is_whole = !smi::is_cut_off(document.text, "");
      if (kind_ == SavedKind::smi_query) document.is_whole = true;
    }
    if (gap.prompt) command_ = gap.prompt->command;
    if (kind_ == SavedKind::smi_query) header_ = document.before;
    // A table that is cut off after a GPU's border looks whole.
    const bool may_be_cut =
        kind_ == SavedKind::smi_table && !contains(document.text, "Processes:") && gpus != gpus_before_;
    if (gpus >= most_gpus_) {
      most_gpus_ = gpus;
      fullest_ = sample;
    } else if (may_be_cut) {
      document.is_whole = false;
    }
    gpus_before_ = gpus;
    const bool lacks_gpus = gpus < most_gpus_ && document.is_whole;
    choose({sample, lacks_gpus ? fullest_ : std::nullopt});
  }

  [[nodiscard]] bool is_empty() const { return !last_; }

  [[nodiscard]] ChosenSample chosen() const {
    if (at_) return {counts_.whole > 1 ? sample_at(*at_) : *last_, {}, counts_};
    if (table_errors_.may_be_another_machines()) {
      throw Error(ErrorCode::bad_input,
                  "one of its tables shows errors and the last does not, and nothing says that they are of one "
                  "machine; save each in a file of its own, or choose one by its time with --at");
    }
    return {*last_, of_earlier_commands_, counts_};
  }

 private:
  struct Timed {
    WallTime time;
    Sampled sample;
  };

  /// Gives its number of GPUs.
  std::size_t note_its_machine(std::string_view sample) {
    uuids_.add(uuids_in(sample));
    if (kind_ == SavedKind::smi_table) {
      const smi::TableOutline table = smi::outline_of_table(sample);
      models_.add(table.names);
      buses_.add(table.buses);
      last_table_ = table;
      return table.indices.size();
    }
    // People mask UUIDs alike.
    models_.add(models_in(sample, kind_));
    if (kind_ == SavedKind::smi_query) return static_cast<std::size_t>(std::ranges::count(sample, '\n')) + 1;
    const auto count = value_after(sample, kind_ == SavedKind::xml ? "<attached_gpus>" : smi::gpu_count_label);
    return static_cast<std::size_t>(parse_integer(trim(count)).value_or(0));
  }

  [[nodiscard]] bool answers_another_command(const SavedDocument& document, const Gap& gap, std::size_t gpus) const {
    if (!last_) return false;
    if (kind_ == SavedKind::smi_query && document.before != header_) return true;
    if (gap.prompt) return gap.prompt->command != command_;
    // People paste what the host shows, and then what a container shows.
    return gap.has_words && gpus < most_gpus_ && counts_.whole < shortest_loop;
  }

  void begin_a_command() {
    constexpr std::size_t most_commands = 16;
    most_gpus_ = 0;
    if (at_) return;
    if (of_earlier_commands_.size() == most_commands) of_earlier_commands_.erase(of_earlier_commands_.begin());
    of_earlier_commands_.push_back(*last_);
    counts_ = {0, 0};
  }

  void choose(const Sampled& sample) {
    // A loop may have been stopped by the failure that it printed last.
    const bool is_useless = !sample.document.is_whole && !smi::has_a_failure(sample.document.text);
    if (!is_useless || counts_.whole == 0) last_ = sample;
    ++(is_useless ? counts_.cut_off : counts_.whole);
    const std::optional<WallTime> exact = at_ && !is_useless ? time_of(sample.document, kind_) : std::nullopt;
    if (!exact) return;
    const WallTime time = std::chrono::floor<std::chrono::seconds>(*exact);
    if (!earliest_ || time < earliest_->time) earliest_ = {time, sample};
    if (time <= *at_ && (!current_ || time >= current_->time)) current_ = {time, sample};
    latest_time_ = std::max(latest_time_, time);
  }

  [[nodiscard]] const Sampled& sample_at(WallTime at) const {
    if (!earliest_) throw Error(ErrorCode::bad_input, "its samples have no times for --at to choose by");
    if (at < earliest_->time - reach_of_a_log || at > latest_time_ + reach_of_a_log) {
      throw Error(ErrorCode::bad_input,
                  formatted("it has no sample of {}; it covers {} to {}", local_date_and_time(at),
                            local_date_and_time(earliest_->time), local_date_and_time(latest_time_)));
    }
    return current_ ? current_->sample : earliest_->sample;
  }

  SavedKind kind_;
  std::optional<WallTime> at_;
  KnownIds uuids_;
  KnownIds models_;
  KnownIds buses_;
  KnownIds hosts_;
  TableErrors table_errors_;
  smi::TableOutline last_table_;
  std::vector<Sampled> of_earlier_commands_;
  // Of the answers to the present command.
  std::string command_;
  std::string header_;
  std::optional<KeptDocument> fullest_;
  std::size_t most_gpus_ = 0;
  std::size_t gpus_before_ = 0;
  SampleCounts counts_{0, 0};
  std::optional<Sampled> last_;
  std::optional<Timed> earliest_;
  std::optional<Timed> current_;
  WallTime latest_time_ = WallTime::min();
};

/// From the document on, with all that is needed to find it again.
std::string text_from(const SavedDocument& document, std::string_view text) {
  const bool is_before_apart = !document.before.empty() && document.before.data() < document.text.data();
  return std::string(is_before_apart ? document.before : "").append(document.text.data(), text.data() + text.size());
}

}  // namespace

void refuse_different_machines() {
  throw Error(ErrorCode::bad_input,
              "it holds the documents of different machines or GPUs; save each in a file of its own");
}

ChosenSample choose_sample(SavedInput& file, std::optional<WallTime> at) {
  // The last may go on in the next part, and the one before it tells whether the last is whole.
  constexpr std::size_t documents_held_back = 2;
  SampleChooser chooser(file.kind(), at);
  for (std::string text;;) {
    // Doubling keeps the searches of one long document linear.
    const std::size_t enough = std::min(2 * text.size(), largest_document);
    if (text.empty()) text = file.next_part();
    while (!file.has_ended() && text.size() <= enough) text += file.next_part();
    const auto part = std::make_shared<const std::string>(std::exchange(text, {}));
    std::vector<SavedDocument> documents = documents_in(*part, file.kind(), file.marker());
    if (documents.size() <= documents_held_back) refuse_past_the_largest_document(part->size());
    if (!file.has_ended()) {
      const std::size_t settled = documents.size() - std::min(documents.size(), documents_held_back);
      text = settled == 0 ? *part : text_from(documents[settled], *part);
      documents.resize(settled);
    } else if (documents.empty() && chooser.is_empty()) {
      documents.push_back({.text = *part, .from_here_on = *part});
    }
    const bool is_alone = file.has_ended() && documents.size() == 1 && chooser.is_empty();
    const char* end_before = part->data();
    for (const SavedDocument& document : documents) {
      if (is_alone) {
        chooser.add_alone({document, part});
      } else {
        chooser.add({document, part}, {end_before, document.text.data()});
      }
      end_before = document.text.data() + document.text.size();
    }
    if (file.has_ended()) return chooser.chosen();
  }
}

}  // namespace gpufacts
