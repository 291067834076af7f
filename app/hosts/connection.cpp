#include "hosts/connection.hpp"

#include <array>

#include "base/format.hpp"
#include "base/text.hpp"
#include "formats/ps_table.hpp"
#include "formats/snapshot_file.hpp"
#include "hosts/script.hpp"

namespace gpufacts::hosts {
namespace {

/// nvidia-smi's XML of 16 GPUs is a twentieth of this.
constexpr std::size_t largest_answer = 16U << 20U;
constexpr std::size_t most_error_bytes = 4096;
constexpr std::size_t longest_reason = 300;

std::vector<std::string> ssh_command(const std::string& host) {
  constexpr std::array options{
      "BatchMode=yes",            // many hosts at once cannot ask for passwords
      "ControlMaster=no",         // it may use a master, but ending it must end no other session
      "ServerAliveInterval=10",   // ssh itself then tells a dead network from a silent program
      "ClearAllForwardings=yes",  // this and the next undo what suits only a login
      "RemoteCommand=none",
  };
  std::vector<std::string> command{"ssh", "-T", "-x"};
  for (const char* option : options) command.insert(command.end(), {"-o", option});
  command.insert(command.end(), {"--", host, "sh"});
  return command;
}

// A banner comes first, and gpufacts' advice is indented below its message.
std::string reason_in(std::string_view errors, int exit_code) {
  std::string_view last;
  for (const std::string_view line : split(errors, '\n')) {
    if (!trim(line).empty() && !line.starts_with(' ')) last = trim(line);
  }
  constexpr std::string_view our_prefix = "gpufacts: ";
  if (last.starts_with(our_prefix)) last.remove_prefix(our_prefix.size());
  if (last.ends_with('.')) last.remove_suffix(1);
  return last.empty() ? formatted("it gave no answer, and ssh exited with {}", exit_code)
                      : valid_utf8(last.substr(0, longest_reason));
}

}  // namespace

Snapshot Answer::snapshot() const {
  if (is_from_smi && !contains(document, "<"))
    throw Error(ErrorCode::failed, valid_utf8(split(trim(document), '\n').front().substr(0, longest_reason)));
  try {
    Snapshot machine = parse_snapshot(document);
    add_from_ps(machine, process_table);
    return machine;
  } catch (const Error& error) {
    throw Error(ErrorCode::failed, formatted("its answer cannot be read: {}", error.what()));
  }
}

Connection::Connection(const std::string& host, std::string_view script) {
  try {
    ssh_.emplace(ssh_command(host), script);
  } catch (const Error& error) {
    end(error.what());
  }
}

void Connection::end(std::string why) {
  ssh_.reset();
  ending_ = std::move(why);
}

void Connection::take_line(std::string_view line, std::optional<Answer>& finished) {
  has_begun_ |= line == mark::begin;
  if (line == mark::json || line == mark::xml || line == mark::json_lines) {
    part_ = line == mark::json_lines ? Part::documents : Part::document;
    answer_ = {.is_from_smi = line == mark::xml};
  } else if (line == mark::processes) {
    part_ = Part::processes;
  } else if (line == mark::end) {
    part_ = Part::none;
    if (!trim(answer_.document).empty()) finished = std::exchange(answer_, {});
  } else if (part_ == Part::documents) {
    finished = Answer{.document = std::string(line)};
  } else if (part_ != Part::none) {
    (part_ == Part::document ? answer_.document : answer_.process_table).append(line).append("\n");
  }
}

std::optional<Answer> Connection::read() {
  if (!ssh_) return std::nullopt;
  const std::size_t searched = unfinished_line_.size();
  const std::optional<int> exit_code = ssh_->read(unfinished_line_, errors_);
  if (errors_.size() > most_error_bytes) errors_.erase(0, errors_.size() - most_error_bytes);

  std::optional<Answer> finished;
  std::size_t start = 0;
  for (auto stop = unfinished_line_.find('\n', searched); stop != std::string::npos;
       stop = unfinished_line_.find('\n', start)) {
    take_line(std::string_view(unfinished_line_).substr(start, stop - start), finished);
    start = stop + 1;
  }
  unfinished_line_.erase(0, start);

  if (exit_code) end(reason_in(errors_, *exit_code));
  if (unfinished_line_.size() + answer_.document.size() + answer_.process_table.size() > largest_answer) {
    unfinished_line_ = std::string();
    answer_ = {};
    end("its answer is larger than 16 MiB");
  }
  return finished;
}

}  // namespace gpufacts::hosts
