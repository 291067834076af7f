#include "job/launch.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/processes.hpp"

namespace gpufacts::job {
namespace {

constexpr std::uint16_t usual_nccl_port = 28028;

struct Variables {
  std::string_view rank, world_size, local_rank, local_size;
};
constexpr auto launchers_variables = std::to_array<Variables>({
    {"RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", ""},
    // Lightning's own children have no other.
    {"LOCAL_RANK", "WORLD_SIZE", "", ""},
});

class Environment {
 public:
  explicit Environment(std::string_view text) : text_(text) {}

  std::string_view operator[](std::string_view name) const { return variable_in(text_, name); }
  [[nodiscard]] std::optional<std::int64_t> count(std::string_view name) const {
    const std::optional<std::int64_t> number = parse_integer((*this)[name]);
    return number >= 0 && number <= most_ranks ? number : std::nullopt;
  }

 private:
  std::string_view text_;
};

void read_rank(const Environment& environment, Launch& launch) {
  for (const Variables& variables : launchers_variables) {
    const std::optional<std::int64_t> rank = environment.count(variables.rank);
    if (!rank) continue;
    launch.rank_variable = variables.rank;
    launch.identity = {.rank = rank, .world_size = environment.count(variables.world_size)};
    if (variables.rank == "LOCAL_RANK" && environment.count("NODE_RANK") > 0) launch.identity.rank.reset();
    const std::optional<std::int64_t> local_rank = environment.count(variables.local_rank);
    if (local_rank && local_rank <= rank) {
      launch.identity.first_local_rank = *rank - *local_rank;
      launch.identity.local_size = environment.count(variables.local_size);
    }
    // Only torchrun surely numbers a host's ranks in a row.
    if (variables.rank != "RANK" && launch.identity.local_size != launch.identity.world_size) {
      launch.identity.local_size.reset();
    }
    if (variables.rank == "SLURM_PROCID" && environment.count("SLURM_STEP_NUM_NODES") == 1) {
      launch.identity.local_size = launch.identity.world_size;
    }
    return;
  }
}

std::string job_in(const Environment& environment, const ProcessTexts& texts, const std::string& host) {
  const Membership membership = membership_in(texts.cgroups);
  if (texts.environment.empty()) return membership.slurm_job ? "slurm " + *membership.slurm_job : "";
  if (const std::string_view port = environment["MASTER_PORT"]; !port.empty()) {
    const std::string_view address = environment["MASTER_ADDR"];
    // Every host and container has a loopback of its own.
    const bool is_local = address == "localhost" || address.starts_with("127.") || address == "::1";
    return formatted("master {} {} {}", address, port, is_local ? host + membership.container.value_or("") : "");
  }
  for (const std::string_view name : {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"}) {
    if (!environment[name].empty()) return formatted("mpi {}", environment[name]);
  }
  const std::string_view slurm_job = environment["SLURM_JOB_ID"];
  return slurm_job.empty() ? "" : formatted("slurm {} {}", slurm_job, environment["SLURM_STEP_ID"]);
}

std::optional<std::int64_t> number_after(std::string_view title, std::string_view mark) {
  const std::size_t start = title.find(mark);
  if (start == std::string_view::npos) return std::nullopt;
  const std::string_view rest = title.substr(start + mark.size());
  const std::optional<std::int64_t> number = parse_integer(rest.substr(0, rest.find_first_not_of("0123456789")));
  return number <= most_ranks ? number : std::nullopt;
}

bool starts_ranks(const ProcessTexts& texts) {
  constexpr std::string_view launchers =
      "torchrun pt_elastic torch.distributed.run torch.distributed.launch deepspeed.launcher.launch accelerate "
      "mpirun mpiexec orted prted prterun hydra_pmi_proxy slurmstepd";
  // A script's name, or a module's, follows the interpreter and its flags.
  constexpr std::size_t words_before_arguments = 4;
  std::vector<std::string_view> words = split(texts.command, '\0');
  words.resize(std::min(words.size(), words_before_arguments));
  words.emplace_back(texts.name);
  return std::ranges::any_of(words, [&](std::string_view word) { return is_among(base_name(word), launchers); });
}

}  // namespace

Launch launch_in(const ProcessTexts& texts, const std::string& host) {
  const Environment environment(texts.environment);
  Launch launch{.is_launcher = starts_ranks(texts),
                .is_wrapper = is_among(texts.name, "sh bash dash zsh env time timeout tee srun uv gpufacts") ||
                              texts.name.ends_with(".sh")};
  read_rank(environment, launch);
  if (!launch.rank_variable.empty() || texts.environment.empty())
    launch.identity.job = job_in(environment, texts, host);

  const std::string_view title = split(texts.command, '\0').front();
  const bool is_an_engines = title.starts_with("VLLM::") || title.starts_with("sglang::");
  launch.is_spawned = is_an_engines || contains(texts.command, "from multiprocessing.");
  if (is_an_engines) {
    launch.tensor_rank = number_after(title, "_TP");
    launch.pipeline_rank = number_after(title, "_PP").value_or(0);
    if (contains(title, "_PP")) launch.tensor_rank = launch.tensor_rank.value_or(0);
  }
  const std::string_view address = environment["NCCL_RAS_ADDR"];
  const std::int64_t port = address.empty() ? usual_nccl_port : parse_integer(split(address, ':').back()).value_or(0);
  if (port > 0 && port <= UINT16_MAX) launch.nccl_port = static_cast<std::uint16_t>(port);
  return launch;
}

}  // namespace gpufacts::job
