// Which processes are ranks, what NCCL's answers name, and whom traced ranks wait for.
#include "analysis/findings/rank_rules.hpp"
#include "base/format.hpp"
#include "job/nccl_status.hpp"
#include "job/rank_finder.hpp"
#include "unit/support.hpp"

namespace gpufacts::jobs_test {

struct Fake {
  std::int64_t parent;
  std::string command;
  std::string environment{};
  bool computes = false;
};

/// "PID:RANK" for each, with a bar between jobs. Blanks stand for the NULs of /proc.
std::string ranks_of(const std::map<std::int64_t, Fake>& processes) {
  ProcessTree::Members members;
  job::Pids computing;
  for (const auto& [pid, process] : processes) {
    members[pid] = {.parent = process.parent, .name = process.command.substr(0, process.command.find(' '))};
    if (process.computes) computing.insert(pid);
  }
  job::RankFinder finder("node1", [&](std::int64_t pid, const std::string& name) {
    job::ProcessTexts texts{name, processes.at(pid).command, "HOME=/ " + processes.at(pid).environment, ""};
    std::ranges::replace(texts.command, ' ', '\0');
    std::ranges::replace(texts.environment, ' ', '\0');
    return texts;
  });
  std::string text;
  std::string last_job;
  for (const auto& [pid, identity] : finder.ranks_among(members, computing)) {
    const bool is_new = std::exchange(last_job, identity.job) != identity.job && !text.empty();
    text += formatted("{}{}:{} ", is_new ? "| " : "", pid, identity.rank ? std::to_string(*identity.rank) : "-");
  }
  return text;
}

TEST(Ranks, TorchrunUnderSlurmHasItsChildrenForRanksAndNoLoader) {
  const std::string task = "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=1 ";
  EXPECT_EQ(ranks_of({{2, {1, "slurmstepd"}},
                      {3, {2, "python /bin/torchrun train.py", task}},
                      {4, {3, "python train.py", task + "RANK=8 MASTER_PORT=1", true}},
                      {5, {3, "python train.py", task + "RANK=9 MASTER_PORT=1"}},
                      {6, {4, "pt_data_worker train.py", task + "RANK=8 MASTER_PORT=1", true}}}),
            "4:8 5:9 ");
}

TEST(Ranks, ALauncherThatHasStartedCudaIsNoRank) {
  for (const char* launcher : {"python /bin/torchrun train.py", "python launch_my_way.py"}) {
    EXPECT_EQ(ranks_of({{3, {1, launcher, "", true}},
                        {4, {3, "python train.py", "RANK=0 MASTER_PORT=1", true}},
                        {5, {3, "python train.py", "RANK=1 MASTER_PORT=1", true}}}),
              "4:0 5:1 ")
        << launcher;
  }
}

TEST(Ranks, MpiRanksShowThroughTheirShells) {
  const std::string job = "PMIX_NAMESPACE=a OMPI_COMM_WORLD_RANK=";
  EXPECT_EQ(ranks_of({{2, {1, "mpirun"}},
                      {3, {2, "bash bind.sh", job + "0"}},
                      {4, {2, "bash bind.sh", job + "1"}},
                      {5, {3, "solver", job + "0", true}},
                      {6, {4, "solver", job + "1", true}}}),
            "5:0 6:1 ");
}

TEST(Ranks, TwoProgramsOfOneShellAreTwoJobs) {
  EXPECT_EQ(ranks_of({{2, {1, "bash"}}, {3, {2, "python a.py", "", true}}, {4, {2, "python a.py", "", true}}}),
            "3:- | 4:- ");
  EXPECT_EQ(ranks_of({{2, {1, "bash"}},
                      {3, {2, "python a.py", "RANK=0 MASTER_PORT=1", true}},
                      {4, {2, "python a.py", "RANK=1 MASTER_PORT=1", true}},
                      {5, {2, "python a.py", "RANK=0 MASTER_PORT=2", true}}}),
            "3:0 4:1 | 5:0 ");
}

TEST(Ranks, VllmsWorkersAreNumberedByTheirTitles) {
  EXPECT_EQ(ranks_of({{2, {1, "vllm serve"}},
                      {3, {2, "VLLM::EngineCore", "", true}},
                      {4, {3, "VLLM::Worker_PP0_TP0", "", true}},
                      {5, {3, "VLLM::Worker_PP0_TP1", "", true}},
                      {6, {3, "VLLM::Worker_PP1_TP0", "", true}}}),
            "4:0 5:1 6:2 ");
}

TEST(Ranks, LightningsFirstRankStartsTheOthers) {
  EXPECT_EQ(ranks_of({{2, {1, "python a.py", "", true}},
                      {3, {2, "python /a.py", "LOCAL_RANK=1 WORLD_SIZE=3 MASTER_PORT=1", true}},
                      {4, {2, "python /a.py", "LOCAL_RANK=2 WORLD_SIZE=3 MASTER_PORT=1", true}}}),
            "2:0 3:1 4:2 ");
}

TEST(NcclStatus, ARankThatDoesNotAnswerIsNamedOnce) {
  const auto suspects = job::suspects_in(R"(
    0         1         1         2         3         2   RUNNING  INCOMPLETE

INCOMPLETE
  Missing communicator data from 1 job process
  Process 4086 on node 127.0.0.1 managing GPU 0

#0-0 (fbe9b3d0c3e5ba27) INCOMPLETE
  Missing communicator data from 1 rank
  Rank 1 -- GPU 0 managed by process 4086 on node 127.0.0.1
)",
                                         3);
  ASSERT_EQ(suspects.size(), 1U);
  EXPECT_EQ(std::tie(suspects[0].rank, suspects[0].pid, suspects[0].operation), std::tuple(1, 4086, ""));
}

TEST(NcclStatus, OfTwoRanksTheOneBehindIsNamedAndASubgroupsNumberIsNoRank) {
  const std::string answer = R"(
    0         4         1         2         2         8   RUNNING  MISMATCH
#0-3 (1) MISMATCH
  Communicator ranks have different AllGather operation counts
  Rank 0 has launched up to operation 9 -- GPU 0 managed by process 10 on node a
  Rank 1 has not launched any operations -- GPU 1 managed by process 11 on node b
)";
  const auto suspects = job::suspects_in(answer, 8);
  ASSERT_EQ(suspects.size(), 1U);
  EXPECT_EQ(std::tie(suspects[0].address, suspects[0].launched, suspects[0].launched_by_others), std::tuple("b", 0, 9));
  EXPECT_FALSE(suspects[0].rank);
  EXPECT_TRUE(job::suspects_in("\xff#\n#-\nRank \n 1 ranks have launched", {}).empty());
}

/// Four ranks on GPUs of their own, for 10 s. The function gives a rank's seconds in each of 100 collectives.
gpufacts::Run job_with(const std::function<double(int rank, int number)>& seconds_of, double slow_clock = 1980e6) {
  gpufacts::Run run{.command = {"train"}, .profile = Profile()};
  for (int rank = 0; rank < 4; ++rank) {
    TracedProcess process{.host = "node", .pid = 10 + rank, .rank = rank, .gpu = rank, .collective_count = 100};
    double seconds = 0;
    for (int number = 0; number < 100; ++number) {
      process.collectives.push_back({static_cast<std::uint32_t>(number), seconds_of(rank, number)});
      seconds += seconds_of(rank, number);
    }
    const KernelKind collective{.name = "ncclDevKernel", .kernel_class = KernelClass::communication};
    process.whole = {.span = {0, 10},
                     .operators = {{.seconds = seconds, .kernels = {{.kind = collective}}},
                                   {.seconds = 10 - seconds, .kernels = {{.kind = {.name = "gemm"}}}}},
                     .only_communicating = seconds / 10};
    run.profile->processes.push_back(process);
    Interval working{.end = 10};
    working.sums["clocks.current.sm"] = {10 * (rank == 2 ? slow_clock : 1980e6), 10};
    RunGpu& gpu = run.gpus.emplace_back(RunGpu{.recording = {}, .working = working});
    gpu.recording.gpu.set("index", rank);
  }
  return run;
}

TEST(TracedRanks, OnlyTheSendingGetsAdviceAboutBandwidth) {
  const gpufacts::Run run = job_with([](int rank, int) { return rank == 2 ? 0.02 : 0.05; }, 1100e6);
  const Finding slow = findings::slow_rank(run, traced_ranks(*run.profile)).value();
  EXPECT_EQ(slow.rank, 2);
  EXPECT_NEAR(*slow.saving, 0.3, 0.001);
  EXPECT_TRUE(contains(slow.evidence, "ran at 1100 MHz"));
  EXPECT_NEAR(*findings::communication(run, traced_ranks(*run.profile)).value().saving, 0.1, 0.001);
}

TEST(TracedRanks, RanksThatTakeTurnsToBeLateAreNoSending) {
  const gpufacts::Run run = job_with([](int rank, int number) { return number % 4 == rank ? 0.002 : 0.05; });
  const Finding slow = findings::slow_rank(run, traced_ranks(*run.profile)).value();
  EXPECT_FALSE(slow.rank);
  EXPECT_NEAR(*slow.saving, 0.36, 0.001);
  EXPECT_FALSE(findings::communication(run, traced_ranks(*run.profile)));
}

TEST(TracedRanks, EqualRanksOnlySend) {
  const gpufacts::Run run = job_with([](int, int) { return 0.04; });
  EXPECT_FALSE(findings::slow_rank(run, traced_ranks(*run.profile)));
  EXPECT_NEAR(*findings::communication(run, traced_ranks(*run.profile)).value().saving, 0.2, 0.001);
}

}  // namespace gpufacts::jobs_test
