#include "commands/commands.hpp"

namespace gpufacts {

std::vector<Command> all_commands() {
  std::vector<Command> commands;
  std::string_view job;
  const auto add = [&](Command command, std::vector<std::string_view> examples) {
    command.job = job;
    command.examples = std::move(examples);
    command.options.insert(command.options.end(), {option::help, option::version});
    commands.push_back(std::move(command));
  };

  job = "See the GPUs";
  add(status_command(), {"gpufacts", "gpufacts --query-gpu=index,memory.used,activity.sm --format=csv -l 1",
                         "gpufacts --from nvidia-bug-report.log.gz", "gpufacts --hosts 'node[01-16]'"});
  add(top_command(), {"gpufacts top", "gpufacts top --from gpus.db --at 03:12"});
  add(info_command(), {"gpufacts info --grep clock", "gpufacts info --format markdown"});
  add(fetch_command(), {"gpufacts fetch --demo"});
  add(topo_command(), {"gpufacts topo"});

  job = "Find out why a program is slow";
  add(profile_command(),
      {"gpufacts profile -- python train.py", "gpufacts profile --json -o before.json -- python train.py"});
  add(run_command(), {"gpufacts run -- python train.py", "gpufacts run --for 30 --report busy.html"});

  job = "Test a machine";
  add(check_command(), {"gpufacts check --expect-gpus 8", "gpufacts check --load 60 --strict --report node.html",
                        "gpufacts check --from nvidia-bug-report.log.gz"});
  add(bench_command(), {"gpufacts bench -i 0"});

  job = "Share and monitor machines";
  add(pick_command(), {"gpufacts pick -n 2 -- python train.py", "gpufacts pick --free 40G --wait"});
  add(serve_command(), {"gpufacts serve --history gpus.db", "gpufacts serve --listen 0.0.0.0:9400 --dcgm --owners"});
  add(history_command(),
      {"gpufacts history --from gpus.db --since yesterday", "gpufacts history --from gpus.db --report night.html",
       "gpufacts history --hosts 'node[01-16]' --job 4711"});
  add(usage_command(),
      {"gpufacts usage --from gpus.db --since 7d", "gpufacts usage --hosts 'node[01-16]' --by job --format csv"});

  job = "Save and compare";
  add(snapshot_command(), {"gpufacts snapshot --redact -o mine.json"});
  add(diff_command(),
      {"gpufacts diff theirs.txt mine.json", "gpufacts diff nodes/*.json", "gpufacts diff before.json after.json"});

  job = "Look things up";
  add(fields_command(), {"gpufacts fields"});
  add(generate_command(), {"gpufacts generate bash"});
  return commands;
}

}  // namespace gpufacts
