#pragma once

#include <deque>

#include "base/backoff.hpp"
#include "hosts/connection.hpp"
#include "model/selection.hpp"
#include "top/feed.hpp"

namespace gpufacts::top {

/// Other machines, over one lasting connection each. One that ends or falls silent is made again.
class HostsFeed : public Feed {
 public:
  HostsFeed(const std::vector<std::string>& names, Selection selection, double interval, double timeout_seconds);

  /// In the order of the names.
  void refresh(Scene& scene) override;
  bool wait(Deadline deadline) override;
  /// A host keeps its pace, since changing that would take a new connection.
  void set_interval(double /*seconds*/) override {}

 private:
  struct Host {
    std::string name;
    std::optional<hosts::Connection> connection{};
    Backoff retry{};
    double heard_at = 0;
    std::optional<hosts::Answer> newest{};
    std::optional<std::string> trouble = "connecting";
  };

  /// Gives whether it has come up or gone down.
  bool tend(Host& host);
  [[nodiscard]] Watched watched_in(const hosts::Answer& answer) const;

  Selection selection_;
  std::string script_;
  double timeout_seconds_;
  hosts::LoginQueue logins_;
  std::deque<Host> hosts_;
};

}  // namespace gpufacts::top
