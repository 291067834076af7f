#pragma once

#include "inject/channel.hpp"
#include "python/stack_reader.hpp"

namespace gpufacts::inject {

/// Reads the process's own Python stacks, and numbers them. Each new frame is posted. Any thread may call it.
class PythonStacks {
 public:
  explicit PythonStacks(Channel& channel);

  /// Looks again, since a program may load its Python after CUDA. Gives false if there is none yet. If its stacks
  /// cannot be read, it posts why.
  bool find_python();
  /// For a thread of the tracer to keep. Nothing without a Python that can be read.
  [[nodiscard]] std::optional<python::StackReader> new_reader() const;

  /// 0 if it needs new frames, and there are so many already.
  std::uint32_t id_of(std::span<const python::Frame> stack, std::uint32_t most_frames);
  /// Of the calling thread. 0 if it runs no Python.
  std::uint32_t own_stack();
  /// Addresses are taken to mean the same code until this is called.
  void forget_addresses();

 private:
  std::optional<python::Thread> own_thread();

  Channel& channel_;
  const std::string first_folder_;

  std::mutex ids_mutex_;
  Ids functions_;
  Ids frames_;

  mutable std::mutex mutex_;  // for the rest
  bool has_found_python_ = false;
  std::optional<python::StackReader> reader_;
  std::unordered_map<std::uint64_t, std::optional<python::Thread>> threads_;
  std::unordered_map<std::size_t, std::uint32_t> ids_by_addresses_;
};

}  // namespace gpufacts::inject
