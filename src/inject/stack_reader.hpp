#pragma once

#include <pthread.h>

#include <map>

#include "inject/channel.hpp"
#include "inject/python.hpp"

namespace gpufacts::inject {

/// Reads the Python stack of the thread that drives the GPU. All of it needs the GIL.
class StackReader {
 public:
  StackReader(Channel& channel, pthread_t starting_thread);

  /// Of the threads that run Python, takes the one that launches most, or that started CUDA, or the oldest.
  void post_stack(const std::map<pthread_t, double>& launchers);

 private:
  struct Frame {
    std::uint32_t function;
    long line;
  };
  [[nodiscard]] python::Object* driving_frame(python::Object* frames,
                                              const std::map<pthread_t, double>& launchers) const;
  Frame read_frame(const python::Owned& frame, Lines& new_functions);

  Channel& channel_;
  pthread_t starting_thread_;
  std::string first_folder_;
  Ids functions_;
  // The names of attributes.
  python::Object* back_;
  python::Object* code_;
  python::Object* line_;
  python::Object* file_;
  python::Object* name_;
};

}  // namespace gpufacts::inject
