#include "commands/history_options.hpp"

#include "base/format.hpp"
#include "commands/source.hpp"
#include "history/history_file.hpp"
#include "history/recordings.hpp"
#include "os/files.hpp"
#include "os/permissions.hpp"
#include "terminal/output.hpp"

namespace gpufacts {
namespace {

using history::Period;

/// Ninety days of short jobs on 8 GPUs are a quarter of this.
constexpr std::size_t largest_history_answer = 128U << 20U;

std::vector<std::string> typed_paths(const Arguments& arguments) {
  std::vector<std::string> paths = arguments.operands;
  if (const auto first = arguments.text(option::history)) paths.insert(paths.begin(), *first);
  return paths;
}

std::string the_units_history() {
  const std::string path = history::path_of_the_units_history();
  const int error = why_unopenable(path);
  if (error == EACCES)
    refuse_arguments(
        formatted("the systemd unit's history, {}, may not be read; use sudo, or name another with --from FILE", path));
  if (error != 0) refuse_arguments("name a history with --from FILE; `gpufacts serve --history FILE` records one");
  keep_outputs_as_private_as(path);
  return path;
}

/// Containers and laptops share names, and a card may move to another host.
struct RecordedMachine {
  std::string name;
  std::vector<std::string> uuids;
  std::vector<Period> recorded;
  std::string host{};

  [[nodiscard]] bool is_the_same_as(const RecordedMachine& other) const {
    return name == other.name &&
           (uuids.empty() || other.uuids.empty() || std::ranges::find_first_of(uuids, other.uuids) != uuids.end());
  }
};

}  // namespace

TypedPeriod typed_period(const Arguments& arguments) {
  const WallTime now = wall_time();
  const auto second_in = [&](const Option& option) {
    const std::optional<WallTime> time = arguments.time(option, now);
    return time ? std::optional(history::second_of(*time)) : std::nullopt;
  };
  const TypedPeriod period{second_in(option::period_start), second_in(option::period_end), history::second_of(now)};
  if (period.start && period.end && *period.start >= *period.end) refuse_arguments("--since must be before --until");
  return period;
}

std::vector<HistoryFile> history_files(const Arguments& arguments) {
  std::vector<std::pair<HistoryFile, RecordedMachine>> opened;
  for (const std::string& path :
       arguments.has(option::history) ? typed_paths(arguments) : std::vector{the_units_history()}) {
    history::Reader reader(path);
    opened.push_back(
        {{path, "", reader.whole_extent()},
         {reader.host_name().value_or("the machine"), reader.uuids(), recorded_periods(reader.database())}});
  }
  std::ranges::stable_sort(opened, {}, [](const auto& one) {
    return std::tuple(one.second.name, one.first.whole_extent.start, -one.first.whole_extent.end);
  });

  std::vector<HistoryFile> files;
  std::vector<RecordedMachine> machines;
  for (auto& one : opened) {
    HistoryFile& file = one.first;
    auto machine =
        std::ranges::find_if(machines, [&](const RecordedMachine& known) { return known.is_the_same_as(one.second); });
    const std::vector<Period> own = std::exchange(one.second.recorded, {});
    if (machine == machines.end()) {
      const bool is_taken = std::ranges::count(machines, one.second.name, &RecordedMachine::name) > 0;
      one.second.host = is_taken ? formatted("{} ({})", one.second.name, file.path) : one.second.name;
      machine = machines.insert(machine, one.second);
    }
    const std::vector<Period>& known = machine->recorded;
    if (std::ranges::all_of(own, [&](Period run) { return without(run, known).empty(); })) {
      tell(formatted("{} is left out, since other files have the same machine for all of its time.",
                     arguments.has(option::redact) ? "A file" : file.path));
      continue;
    }
    file.host = machine->host;
    std::ranges::copy_if(known, std::back_inserter(file.counted_elsewhere), [&](Period earlier) {
      return std::ranges::any_of(own, [&](Period run) { return run.overlaps(earlier); });
    });
    machine->recorded.insert(known.end(), own.begin(), own.end());
    files.push_back(file);
  }
  return files;
}

history::ChosenGpus chosen_gpus(history::Reader& reader, const Arguments& arguments) {
  const Selection selection = request_for(arguments, {}).selection;
  try {
    return reader.chosen_by(selection);
  } catch (const Error& error) {
    throw arguments.operands.empty() ? error : Error(error.code(), formatted("in {}, {}", reader.path(), error.what()));
  }
}

std::vector<UnreadHost> ask_for_histories(const Arguments& arguments, std::vector<std::string> words,
                                          const std::function<void(const Json&, const std::string& host)>& take) {
  // Nothing tells who may read the histories on other machines.
  keep_outputs_private();
  words.emplace_back(option::json.name);
  for (const std::string& path : typed_paths(arguments))
    words.push_back(formatted("{}={}", option::history.name, path));
  // A host may be in another zone.
  const TypedPeriod period = typed_period(arguments);
  for (const auto& [name, time] :
       {std::pair(option::period_start.name, period.start), {option::period_end.name, period.end}}) {
    if (time) words.push_back(formatted("{}={}", name, utc_seconds(history::wall_time_at(*time))));
  }
  if (const auto ids = arguments.text(option::id)) words.push_back(formatted("{}={}", option::id.name, *ids));

  hosts::Query query = hosts::query_for(arguments, std::move(words));
  query.largest_answer = largest_history_answer;
  std::vector<UnreadHost> unread;
  const auto take_each = [&](std::span<const hosts::Outcome> outcomes) {
    for (const hosts::Outcome& outcome : outcomes) {
      try {
        take(outcome.answer_or_throw().json(), outcome.host);
      } catch (const Error& error) {
        unread.push_back({outcome.host, hosts::shown_error(error.what(), arguments)});
        tell(formatted("{}: {}", outcome.host, unread.back().error));
      }
    }
  };
  hosts::ask(query, take_each, hosts::Pace::all_together);
  if (unread.size() == query.hosts.size()) throw Error(ErrorCode::failed, "no host's history could be read");
  return unread;
}

Json with_errors(JsonObject document, const std::vector<UnreadHost>& unread, const Arguments& arguments) {
  const auto error_json = [](const UnreadHost& one) {
    return JsonObject().add("host", one.name).add("error", one.error).done();
  };
  if (arguments.has(option::hosts)) document.add("errors", json_array(unread, error_json));
  return document.done();
}

}  // namespace gpufacts
