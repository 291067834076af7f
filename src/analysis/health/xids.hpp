#pragma once

#include "analysis/health/check.hpp"
#include "model/xid.hpp"

namespace gpufacts::health {

/// A few words on what an Xid code means.
std::string_view meaning_of_xid(int code);
/// An application's own fault passes. The detail is the rest of the kernel's line, where there is one.
Ruling judge_xid(int code, std::string_view when, std::string_view detail = {});
Ruling judge_xid_events(const Reading<XidCounts>& counts);

}  // namespace gpufacts::health
