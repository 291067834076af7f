#include "hosts/connection.hpp"

#include <array>

#include "base/format.hpp"
#include "base/text.hpp"
#include "hosts/script.hpp"
#include "hosts/ssh_errors.hpp"

namespace gpufacts::hosts {
namespace {

constexpr std::size_t most_error_bytes = 4096;
constexpr int exit_code_of_ssh = 255;
/// A host is given up after so many dropped logins, and sooner where our other logins cannot be the cause.
constexpr int most_drops = 10;
constexpr int most_drops_without_a_crowd = 6;

std::vector<std::string> ssh_command(const std::string& host) {
  constexpr std::array options{
      "BatchMode=yes",            // many hosts at once cannot ask for passwords
      "ControlMaster=no",         // it may use a master, but ending it must end no other session
      "ServerAliveInterval=10",   // ssh itself then tells a dead network from a silent program
      "LogLevel=INFO",            // a quiet ssh would not say that a login was dropped
      "ClearAllForwardings=yes",  // this and the next undo what suits only a login
      "RemoteCommand=none",
  };
  std::vector<std::string> command{"ssh", "-T", "-x"};
  for (const char* option : options) command.insert(command.end(), {"-o", option});
  command.insert(command.end(), {"--", host, "sh"});
  return command;
}

}  // namespace

Connection::Connection(std::string host, std::string_view script, LoginQueue& logins, std::size_t largest_answer)
    : host_(std::move(host)), script_(script), logins_(logins), largest_answer_(largest_answer) {
  start();
}

void Connection::start() {
  unfinished_line_.clear();
  errors_.clear();
  try {
    ssh_.emplace(ssh_command(host_), script_);
    login_.emplace(logins_);
    started_at_ = steady_seconds();
  } catch (const Error& error) {
    end(error.what());
  }
}

void Connection::end(std::string why) {
  ssh_.reset();
  login_.reset();
  ending_ = std::move(why);
}

void Connection::take_exit(int exit_code) {
  if (!has_begun_ && exit_code == exit_code_of_ssh && was_dropped(errors_)) {
    if (!logins_.is_crowded()) ++drops_without_a_crowd_;
    if (++drops_ < most_drops && drops_without_a_crowd_ < most_drops_without_a_crowd) {
      ssh_.reset();
      login_.reset();
      return retry_.postpone(steady_seconds());
    }
  }
  const std::string reason = reason_in(errors_);
  end(reason.empty() ? formatted("it gave no answer, and ssh exited with {}", exit_code) : reason);
}

bool Connection::wait_for_any(const std::vector<const Connection*>& connections, std::optional<Stream> stream,
                              Deadline deadline) {
  std::vector<const PipedChild*> running;
  for (const Connection* connection : connections) {
    if (connection->ssh_) running.push_back(&*connection->ssh_);
  }
  if (running.size() < connections.size())
    deadline = std::min(deadline, deadline_in(LoginQueue::seconds_between_questions));
  return PipedChild::wait_for_any(running, stream, deadline);
}

void Connection::take_line(std::string_view line, std::optional<Answer>& finished) {
  if (line == mark::begin) {
    has_begun_ = true;
    login_.reset();
  } else if (line == mark::json || line == mark::xml || line == mark::json_lines) {
    part_ = line == mark::json_lines ? Part::documents : Part::document;
    answer_ = {.is_from_smi = line == mark::xml};
  } else if (line == mark::smi_ending) {
    part_ = Part::smi_ending;
  } else if (line == mark::processes) {
    part_ = Part::processes;
  } else if (line == mark::end) {
    part_ = Part::none;
    if (answer_.is_from_smi || !trim(answer_.document).empty()) finished = std::exchange(answer_, {});
  } else if (part_ == Part::documents) {
    finished = Answer{.document = std::string(line)};
  } else if (part_ == Part::smi_ending) {
    answer_.smi_ending.append(line).append("\n");
  } else if (part_ != Part::none) {
    (part_ == Part::document ? answer_.document : answer_.process_table).append(line).append("\n");
  }
}

std::optional<Answer> Connection::read() {
  if (!ssh_ && !ending_ && retry_.is_due(steady_seconds()) && logins_.has_room()) start();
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

  if (exit_code) take_exit(*exit_code);
  if (unfinished_line_.size() + answer_.size() > largest_answer_) {
    unfinished_line_ = std::string();
    answer_ = {};
    end(formatted("its answer is larger than {} MiB", largest_answer_ >> 20U));
  }
  return finished;
}

}  // namespace gpufacts::hosts
