#pragma once

#include "history/event.hpp"
#include "history/usage.hpp"
#include "model/redact.hpp"

namespace gpufacts::history {

void hide_in(std::vector<Event>& events, Redactor& redactor);
void hide_in(UsageReport& report, Redactor& redactor);

}  // namespace gpufacts::history
