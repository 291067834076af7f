#include "inject/python_stacks.hpp"

#include <pthread.h>
#include <unistd.h>

#include "os/files.hpp"

namespace gpufacts::inject {
namespace {

/// A deeper stack loses its outer frames.
constexpr std::size_t most_frames_in_a_stack = 200;
constexpr std::size_t most_known_addresses = 65536;

/// A new thread may get the id of one that has ended, but never this number.
std::uint64_t serial_of_thread() {
  static std::atomic<std::uint64_t> count{0};
  thread_local const std::uint64_t serial = ++count;
  return serial;
}

}  // namespace

PythonStacks::PythonStacks(Channel& channel) : channel_(channel), first_folder_(resolved_path(".")) { find_python(); }

bool PythonStacks::find_python() {
  if (const std::lock_guard lock(mutex_); has_found_python_) return true;
  const Reading<python::Runtime> runtime = python::find_runtime(getpid());
  if (runtime.is(Reason::no_data)) return false;
  if (!runtime) channel_.post_trouble(protocol::Trouble::no_stacks, runtime.missing().detail);
  const std::lock_guard lock(mutex_);
  if (runtime) reader_.emplace(*runtime, first_folder_);
  return has_found_python_ = true;
}

std::optional<python::StackReader> PythonStacks::new_reader() const {
  const std::lock_guard lock(mutex_);
  return reader_;
}

std::uint32_t PythonStacks::id_of(std::span<const python::Frame> stack, std::uint32_t most_frames) {
  const std::lock_guard lock(ids_mutex_);
  Lines lines;
  std::uint32_t caller = 0;
  for (const python::Frame& frame : stack.last(std::min(stack.size(), most_frames_in_a_stack))) {
    const std::hash<std::string> hash;
    const Ids::Id function = functions_.of(hash_of(hash(frame.code->file), hash(frame.code->name)));
    if (function.is_new) {
      lines.begin("function").add("id", function.number).add_word("name", frame.code->name).end_with(frame.code->file);
    }
    const Ids::Id id = frames_.of(hash_of(caller, function.number, frame.line), most_frames);
    if (id.is_new) {
      lines.begin("frame").add("id", id.number).add("caller", caller).add("function", function.number);
      lines.add("line", frame.line).end();
    }
    caller = id.number;
    if (caller == 0) break;
  }
  channel_.post(lines);
  return caller;
}

std::optional<python::Thread> PythonStacks::own_thread() {
  const auto [entry, is_new] = threads_.try_emplace(serial_of_thread());
  if (!is_new) return entry->second;
  // A thread that has entered a subinterpreter has a state in each.
  for (const python::Thread& thread : reader_->threads()) {
    if (thread.id != pthread_self()) continue;
    entry->second = thread;
    if (const auto frames = reader_->read_frames(thread); frames && !frames->empty()) break;
  }
  return entry->second;
}

// Its own frames stand still, but Python frees those of a daemon thread as it exits. So these reads are checked too.
std::uint32_t PythonStacks::own_stack() {
  const std::lock_guard lock(mutex_);
  if (threads_.size() + ids_by_addresses_.size() >= most_known_addresses) {
    threads_.clear();
    ids_by_addresses_.clear();
  }
  const std::optional<python::Thread> thread = reader_ ? own_thread() : std::nullopt;
  const auto frames = thread ? reader_->read_frames(*thread) : std::nullopt;
  if (!frames || frames->empty()) return 0;
  const std::string_view bytes(reinterpret_cast<const char*>(frames->data()), std::span(*frames).size_bytes());
  const auto [entry, is_new] = ids_by_addresses_.try_emplace(std::hash<std::string_view>()(bytes));
  if (is_new)
    entry->second = id_of(reader_->stack_of(*thread).value_or(std::vector<python::Frame>()), protocol::most_frames);
  return entry->second;
}

void PythonStacks::forget_addresses() {
  const std::lock_guard lock(mutex_);
  threads_.clear();
  ids_by_addresses_.clear();
}

}  // namespace gpufacts::inject
