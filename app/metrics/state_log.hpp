#pragma once

#include <map>

#include "model/outage.hpp"

namespace gpufacts {

/// Tells when a GPU or one of its sources fails or comes back, and when its instances or its energy method change.
class StateLog {
 public:
  /// Takes each sample in turn, and gives a line for each change.
  std::vector<std::string> changes_in(const LiveGpu& live);
  /// A line when the driver fails, fails in another way, or works again.
  std::optional<std::string> change_of_driver_in(const Snapshot& machine);

 private:
  struct Known {
    std::map<std::string_view, std::optional<Reason>> troubles;  // by source
    std::optional<std::size_t> instances;
    std::optional<EnergyMethod> method;
  };
  std::map<std::string, Known> by_gpu_;
  std::string driver_failure_;
};

}  // namespace gpufacts
