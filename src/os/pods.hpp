#pragma once

#include "os/cgroups.hpp"

namespace gpufacts {

struct PodNames {
  Reading<std::string> pod;
  Reading<std::string> pod_namespace;
  Reading<std::string> container;
};

/// From the names that the kubelet gives to logs. No log is opened.
PodNames pod_names_of(const Membership& membership);

}  // namespace gpufacts
