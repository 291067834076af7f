#pragma once

#include "model/snapshot.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

FieldSet bug_report_fields();
/// A short block of Markdown. The label says that the data is a recording, if it is.
Page bug_report_view(const Snapshot& snapshot, const std::string& label);

}  // namespace gpufacts
