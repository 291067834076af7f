#pragma once

#include <atomic>

#include "os/line_server.hpp"
#include "os/private_folder.hpp"
#include "os/worker.hpp"
#include "profile/builder.hpp"

namespace gpufacts::profile {

/// Traces the commands that are started with its environment. Where it cannot, the profile says why.
class Session {
 public:
  /// Takes the bytes of the tracer's library.
  Session(std::string_view tracer, Options options);

  /// What to add to a command's environment.
  [[nodiscard]] const std::map<std::string, std::string>& environment() const { return environment_; }
  /// For the recorder, on any thread. It stays safe to call after the session.
  [[nodiscard]] std::function<void(const Gpu&, const Interval&)> readings_listener() const;
  /// Starts to listen to tracers. The run's start is in steady seconds.
  void begin(double start);
  /// Once the command has ended.
  void finish(Run& run);
  /// In steady seconds, from any thread; 0 before the first.
  [[nodiscard]] double last_launch() const { return state_->last_launch; }

 private:
  struct State {
    std::optional<LineServer> server;
    std::optional<Builder> builder;
    Shared<std::vector<std::pair<Gpu, Interval>>> readings;
    std::atomic<double> last_launch{0};
    std::atomic<double> stop_at{never};

    void serve();
    void take_readings();
  };

  Options options_;
  std::optional<Problem> obstacle_;
  std::optional<PrivateFolder> folder_;
  std::map<std::string, std::string> environment_;
  std::shared_ptr<State> state_ = std::make_shared<State>();
  std::optional<Worker> listener_;
};

}  // namespace gpufacts::profile
