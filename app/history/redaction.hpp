#pragma once

#include "history/event_list.hpp"
#include "history/usage_report.hpp"
#include "model/redact.hpp"

namespace gpufacts::history {

void hide_in(std::vector<Event>& events, Redactor& redactor);
void hide_in(EventList& list, Redactor& redactor);
void hide_in(UsageReport& report, Redactor& redactor);

}  // namespace gpufacts::history
