// What only Linux has. A reading gives its reason, and the commands that need more are refused before they come here.
#include "os/claim_keeper.hpp"
#include "os/enclosing_claims.hpp"
#include "os/exit_watch.hpp"
#include "os/host.hpp"
#include "os/kernel_log.hpp"
#include "os/line_server.hpp"
#include "os/local_port.hpp"
#include "os/other_threads.hpp"
#include "os/private_folder.hpp"
#include "os/process_memory.hpp"
#include "os/slurm_jobs.hpp"
#include "os/task_marks.hpp"
#include "os/thread_wait.hpp"
#include "os/threads.hpp"

namespace gpufacts {
namespace {

Missing only_on_linux(const std::string& subject) { return {Reason::not_supported, subject + " not read on Windows"}; }

}  // namespace

Reading<std::string> read_kernel_log() { return only_on_linux("the event log is"); }
double seconds_on_log_clock() { return steady_seconds(); }

SlurmJobs::Found SlurmJobs::read() { return {}; }
std::string signature_on(const std::string&) { return ""; }
void put_signature_on(const std::string&, const std::string&) {}
std::optional<Launcher> launcher_of(const std::string&) { return std::nullopt; }
bool OtherThreads::are_all_helpers() { return false; }

// pick
const char* file_of_claims() { return ""; }
Claims::Claims() = default;
Reading<Claimant> Claims::claimant_of(std::string_view) const {
  return Missing{Reason::no_data, "nobody has claimed it"};
}
std::vector<Claim> Claims::claims_on(std::string_view) const { return {}; }
bool Claims::try_to_claim(std::string_view, int) const { return false; }
void Claims::release_all() const {}
void Claims::pass_to_commands() const {}
void Claims::begin_turn() const {}
void Claims::end_turn() const {}
ClaimKeeper::ClaimKeeper(const Claims&) { require_linux("`pick`"); }
ClaimKeeper::~ClaimKeeper() = default;
void ClaimKeeper::follow_calling_process() const {}
bool EnclosingClaims::has(const Claim&) { return false; }
bool EnclosingClaims::is_our_own(const Claim&) { return false; }
std::pair<std::string, std::string> EnclosingClaims::variable_for(const std::vector<Claim>&) { return {}; }

// Tracing
LineServer::LineServer(const std::string&) { require_linux("Tracing"); }
bool LineServer::serve_once(Deadline, const Handlers&) { return false; }
void LineServer::send(std::uint64_t, char) const {}
PrivateFolder::PrivateFolder() { require_linux("Tracing"); }
PrivateFolder::~PrivateFolder() = default;
std::string PrivateFolder::add_file(std::string_view, std::string_view) const { return ""; }

// Attaching
bool read_memory(std::int64_t, Address, std::span<std::byte>) { return false; }
Reading<std::vector<LoadedFile>> loaded_files(std::int64_t) { return only_on_linux("Python's stacks are"); }
std::string how_to_allow_reading(std::int64_t) { return ""; }
std::map<std::string_view, Address> exported_symbols(const LoadedFile&, std::span<const std::string_view>) {
  return {};
}
ThreadWait wait_of(std::int64_t, std::int64_t) { return {}; }
ExitWatch::ExitWatch(std::int64_t pid) : pid_(pid) {}
std::optional<int> ExitWatch::exit_code() const { return noted_code_; }
std::vector<std::int64_t> ExitWatch::attend(std::span<ExitWatch* const>, Deadline deadline) {
  pause_until(deadline);
  return {};
}
std::optional<double> run_seconds_of(std::int64_t, std::int64_t) { return std::nullopt; }
std::optional<std::int64_t> turns_of(std::int64_t, std::int64_t) { return std::nullopt; }
std::optional<std::int64_t> thread_numbered(std::int64_t, std::int64_t) { return std::nullopt; }
std::vector<Listener> listeners_on(std::uint16_t) { return {}; }
Reading<std::set<std::int64_t>> sockets_of(std::int64_t) { return only_on_linux("sockets are"); }
Reading<std::string> ask_listener(const Listener&, std::string_view, Deadline) { return only_on_linux("sockets are"); }

}  // namespace gpufacts
