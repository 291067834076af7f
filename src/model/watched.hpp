#pragma once

#include <map>

#include "model/snapshot.hpp"
#include "model/xid.hpp"

namespace gpufacts {

/// A machine at one moment, with what only watching it can tell.
struct Watched {
  struct Events {
    double silent_seconds = 0;  ///< Since the GPU's last answer.
    std::vector<Xid> recent_xids{};
  };

  Snapshot snapshot;
  std::map<std::int64_t, Events> events{};  ///< By the GPU's index.
};

}  // namespace gpufacts
