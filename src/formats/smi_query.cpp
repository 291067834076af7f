#include "formats/smi_query.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "formats/saved_limits.hpp"
#include "formats/smi_csv.hpp"
#include "formats/smi_log.hpp"
#include "formats/smi_values.hpp"

namespace gpufacts::smi {
namespace {

using Cells = std::vector<std::string_view>;

constexpr const char* query_time_pattern = "%Y/%m/%d %H:%M:%S";
constexpr std::size_t longest_row = 16384;
/// One answer's rows are stamped a few milliseconds apart, and few loops are faster than this.
constexpr std::chrono::milliseconds shortest_loop{90};
/// More rows than this that nothing tells apart are not one machine's GPUs.
constexpr std::size_t most_unnumbered_gpus = 16;

/// A spreadsheet may have saved it with another.
char separator_in(std::string_view line) {
  constexpr std::array separators{',', ';', '\t'};
  return *std::ranges::max_element(separators, {}, [&](char one) { return std::ranges::count(line, one); });
}

// A spreadsheet adds quotes to the cells, and a notebook to the lines, with a line end written out.
Cells cells_of(std::string_view line) {
  line = line.substr(0, std::min(line.find("\\n\""), longest_row));
  Cells cells = split(line, separator_in(line));
  for (std::string_view& cell : cells) {
    cell = trim(cell);
    if (cell.starts_with('"')) cell.remove_prefix(1);
    if (cell.ends_with('"')) cell.remove_suffix(1);
    cell = trim(cell);
  }
  return cells;
}

/// The command that was pasted above rows without a header names their columns too.
std::optional<std::string_view> columns_in_command(std::string_view line) {
  constexpr std::string_view option = "--query-gpu=";
  const std::size_t start = line.find(option);
  if (start == nowhere || !contains(line, "noheader")) return std::nullopt;
  line.remove_prefix(start + option.size());
  return take_word(line);
}

Cells headings_of(std::string_view line) { return cells_of(columns_in_command(line).value_or(line)); }

/// Of "memory.used [MiB]"; null for a column that is no field.
const Field* field_of(std::string_view heading) {
  if (heading.empty() || is_digit(heading.front())) return nullptr;
  return queried_field(Subject::gpus, heading.substr(0, heading.find(" [")));
}

// "index, name" could head any CSV, so one name must be more like nvidia-smi's.
bool is_a_header(const Cells& cells) {
  const auto is_known = [](std::string_view cell) { return field_of(cell) != nullptr; };
  const auto is_telling = [&](std::string_view cell) {
    return is_known(cell) && (cell.find_first_of("._") != std::string_view::npos || cell == "uuid");
  };
  const bool lists_processes = std::ranges::count(cells, "pid") > 0;
  const bool has_a_form = cells.size() > 1 || cells.front().ends_with(']');
  return has_a_form && !lists_processes && 2 * std::ranges::count_if(cells, is_known) > std::ssize(cells) &&
         std::ranges::any_of(cells, is_telling);
}

bool has_a_digit(std::string_view text) { return text.find_first_of("0123456789") != nowhere; }

/// Whether a text of nvidia-smi's could look like that, as far as the field has a form.
bool has_the_form_of(const Field& field, std::string_view cell) {
  if (refusal_in(cell)) return true;
  if (field.name == "name") {
    const auto is_in_it = [&](std::string_view word) { return contains(cell, word); };
    return has_a_digit(cell) || std::ranges::any_of(split("NVIDIA GeForce Quadro Tesla TITAN Graphics", ' '), is_in_it);
  }
  if (field.name.ends_with("_version") || field.name == "compute_cap") return has_a_digit(cell) && contains(cell, ".");
  if (field.name == "uuid") return has_a_digit(cell) || contains(cell, "-");
  return !is_among(field.name, "timestamp pstate pci.bus_id pci.device_id") || has_a_digit(cell);
}

bool starts_a_loop(std::string_view command) {
  for (std::string_view word = take_word(command); !word.empty(); word = take_word(command)) {
    if (word.starts_with("-l") || word.starts_with("--loop") || word == "while") return true;
  }
  return false;
}

class Columns {
 public:
  explicit Columns(std::string_view header) {
    for (const std::string_view heading : headings_of(header)) fields_.push_back(field_of(heading));
    time_ = place_of("timestamp");
    for (const std::string_view name : {"index", "uuid", "pci.bus_id"}) {
      if (!identity_) identity_ = place_of(name);
    }
    if (!identity_ && !time_) serial_ = place_of("serial");
  }

  /// Other text may have as many commas, but not a number where one belongs.
  [[nodiscard]] bool fit(const Cells& cells) const {
    if (cells.size() != fields_.size() || cells.front().empty()) return false;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (fields_[i] != nullptr && fields_[i]->type() != Type::text)
        return !value_in_cell(cells[i], *fields_[i]).is(Reason::implausible);
    }
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (fields_[i] != nullptr && !has_the_form_of(*fields_[i], cells[i])) return false;
    }
    return true;
  }

  [[nodiscard]] std::optional<std::string_view> identity_in(const Cells& cells) const {
    if (identity_ && !value_in(cells[*identity_], *fields_[*identity_]).is(Reason::not_supported))
      return cells[*identity_];
    // A GeForce has no serial number or one of zeros, and the GPUs of these boards share one.
    const auto shares_a_board = [](std::string_view cell) {
      return is_among(cell.substr(cell.rfind(' ') + 1), "K80 M10 M60 A16");
    };
    if (!serial_ || cells[*serial_].find_first_of("123456789") == nowhere) return std::nullopt;
    return std::ranges::any_of(cells, shares_a_board) ? std::nullopt : std::optional(cells[*serial_]);
  }
  [[nodiscard]] std::optional<WrittenTime> time_in(const Cells& cells) const {
    return time_ ? time_at_start(cells[*time_], query_time_pattern) : std::nullopt;
  }
  /// Whether some rows can be taken for GPUs, though nothing in them says which GPU or when.
  [[nodiscard]] bool could_be_gpus(std::size_t rows, bool is_a_loop) const {
    const auto describes_the_gpu = [](const Field* field) {
      return field != nullptr && field->scope == Scope::gpu && !field->is(moving);
    };
    return time_ || rows == 1 ||
           (!is_a_loop && rows <= most_unnumbered_gpus && std::ranges::any_of(fields_, describes_the_gpu));
  }
  [[nodiscard]] const std::vector<const Field*>& fields() const { return fields_; }

 private:
  [[nodiscard]] std::optional<std::size_t> place_of(std::string_view name) const {
    const auto found = std::ranges::find(fields_, field_of(name));
    return found == fields_.end() ? std::nullopt : std::optional(static_cast<std::size_t>(found - fields_.begin()));
  }

  std::vector<const Field*> fields_;
  std::optional<std::size_t> identity_;
  std::optional<std::size_t> serial_;
  std::optional<std::size_t> time_;
};

/// Divides rows into answers: a new one begins with a header, with a GPU that has had its row, or after a pause.
class AnswerFinder {
 public:
  void add(std::string_view line) {
    const Cells cells = headings_of(line);
    if (contains(line, "--query-gpu")) is_a_loop_ = starts_a_loop(line);
    if (columns_ && line != header_ && columns_->fit(cells) && !is_a_header(cells)) return add_row(line, cells);
    if (!is_a_header(cells)) return;
    header_ = line;
    columns_.emplace(line);
    begins_anew_ = true;
  }

  std::vector<SavedDocument> answers(std::string_view text) && {
    if (answers_.empty()) return {};
    SavedDocument& last = answers_.back();
    last.from_here_on = {last.text.data(), text.data() + text.size()};
    // A loop that is killed leaves half an answer, or half a row.
    const bool is_as_before = answers_.size() > 1 && answers_[answers_.size() - 2].before == last.before;
    if (is_as_before && (rows_ < rows_before_ ||
                         (!text.ends_with('\n') && has_lost_its_unit(last.text, answers_[answers_.size() - 2].text))))
      last.is_whole = false;
    return std::move(answers_);
  }

 private:
  static bool has_lost_its_unit(std::string_view rows, std::string_view rows_before) {
    const auto words_in_last_cell = [](std::string_view text) {
      return split(trim(text.substr(text.rfind(',') + 1)), ' ').size();
    };
    return words_in_last_cell(rows) < words_in_last_cell(rows_before);
  }

  void add_row(std::string_view line, const Cells& cells) {
    const std::optional<std::string_view> identity = columns_->identity_in(cells);
    if (identity) {
      begins_anew_ |= identities_.contains(*identity);
      if (begins_anew_) identities_.clear();
      identities_.insert(*identity);
    } else if (const auto written = columns_->time_in(cells)) {
      const std::optional<WallTime> time = written->first_moment();
      begins_anew_ |= !time || !last_time_ || std::chrono::abs(*time - *last_time_) >= shortest_loop;
      last_time_ = time;
    }
    if (std::exchange(begins_anew_, false)) {
      // With its line end, since it is put before the rows of a later part.
      answers_.push_back({line, true, {header_.data(), header_.size() + 1}});
      rows_before_ = std::exchange(rows_, 0);
    }
    answers_.back().text = {answers_.back().text.data(), line.data() + line.size()};
    ++rows_;
    if (!identity && !columns_->could_be_gpus(rows_, is_a_loop_)) {
      throw Error(ErrorCode::bad_input,
                  "its rows could be GPUs or moments, since they have no index and no timestamp. "
                  "Add those two to the query");
    }
  }

  std::string_view header_;
  std::optional<Columns> columns_;
  std::vector<SavedDocument> answers_;
  std::set<std::string_view> identities_;
  std::optional<WallTime> last_time_;
  std::size_t rows_ = 0;
  std::size_t rows_before_ = 0;
  bool begins_anew_ = true;
  bool is_a_loop_ = false;
};

}  // namespace

std::optional<std::string_view> query_header_in(std::string_view text) {
  const std::vector<std::string_view> lines = split(text, '\n');
  for (std::size_t i = 0; i + 1 < lines.size(); ++i) {
    const std::string_view line = trim(lines[i]);
    // A kernel log has a million such lines, and their commas would each be tried as a header's.
    if (contains(line, "NVRM: ")) continue;
    if (columns_in_command(line) && is_a_header(headings_of(line))) return "";
    if (line.size() > longest_row || contains(line, "--query")) continue;
    const std::size_t first_separator = line.find(separator_in(line));
    if (first_separator == nowhere && !line.ends_with(']')) continue;
    // A prefix ends at the last blank before the first column's name.
    const std::string_view first = trim(line.substr(0, first_separator));
    const std::string_view name = first.ends_with(']') ? first.substr(0, first.rfind(" [")) : first;
    const std::string_view header = line.substr(name.rfind(' ') + 1);
    const Cells cells = cells_of(header);
    if (is_a_header(cells) && cells_of(lines[i + 1]).size() >= cells.size()) return header;
  }
  return std::nullopt;
}

std::vector<SavedDocument> query_answers_in(std::string_view text) {
  AnswerFinder finder;
  for (const std::string_view line : split(text, '\n')) finder.add(line);
  return std::move(finder).answers(text);
}

std::optional<WrittenTime> time_of_query(const SavedDocument& answer) {
  const Columns columns(answer.before);
  const Cells cells = cells_of(answer.text.substr(0, answer.text.find('\n')));
  return columns.fit(cells) ? columns.time_in(cells) : std::nullopt;
}

bool numbers_its_gpus(const SavedDocument& answer) {
  return std::ranges::count(headings_of(answer.before), "index") > 0;
}

Snapshot snapshot_from_query(const SavedDocument& answer) {
  const Columns columns(answer.before);
  Snapshot snapshot;
  for (const std::string_view line : answer.before.empty() ? Cells() : split(answer.text, '\n')) {
    const Cells cells = cells_of(line);
    if (!columns.fit(cells)) continue;
    if (snapshot.gpus.size() == RowLimits().gpus)
      throw Error(ErrorCode::bad_input, "it has more GPUs than one machine can have");
    Gpu gpu;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const Field* field = columns.fields()[i];
      if (field == nullptr) continue;
      (field->scope == Scope::gpu ? static_cast<Record&>(gpu) : snapshot.system)
          .put(*field, value_in_cell(cells[i], *field));
    }
    const std::int64_t index = gpu.integer("index").value_or(-1);
    if (index < 0 || index > largest_gpu_index || snapshot.gpu(index) != nullptr)
      gpu.set("index", snapshot.gpus.empty() ? 0 : snapshot.gpus.back().index() + 1);
    gpu.set("state", "ok");
    mark_a_fault(gpu);
    const auto place = std::ranges::upper_bound(snapshot.gpus, gpu.index(), {}, &Gpu::index);
    snapshot.gpus.insert(place, std::move(gpu));
  }
  if (snapshot.gpus.empty()) throw Error(ErrorCode::bad_input, "it has the header of a query, but no row that fits it");
  snapshot.system.set("timestamp", zoneless_text(time_of_query(answer)));
  return snapshot;
}

}  // namespace gpufacts::smi
