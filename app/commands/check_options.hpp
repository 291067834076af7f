#pragma once

#include "api/examine.hpp"
#include "arguments/command.hpp"

// The options by which `check` and `serve` judge a machine.
namespace gpufacts {

namespace option {
inline constexpr Option expect_gpus{"--expect-gpus", "", "N", "Fail if there are fewer GPUs than this"};
inline constexpr Option expect_nics{"--expect-nics", "", "N", "Fail if fewer RDMA ports than this are active"};
inline constexpr Option expect_model{"--expect-model", "", "TEXT",
                                     "Fail if a GPU is not this model, such as \"H100 SXM\""};
inline constexpr Option since{"--since", "", "TIME", "Ignore older kernel log lines: 03:12, yesterday, 2h ago, 7d"};
inline constexpr Option ignore{"--ignore", "", "IDS", "Leave these checks out of the verdict; they are still listed",
                               health::check_ids};
}  // namespace option

health::Criteria criteria_for(const Arguments& arguments);

}  // namespace gpufacts
