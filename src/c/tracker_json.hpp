#pragma once

#include <gpufacts/tracker.hpp>

#include "formats/json.hpp"

// A tracker's answers, with the keys that C and Python know them by.
namespace gpufacts::c {

Json update_json(const Update& update);
Json summary_json(const Summary& summary);
Json measurement_json(const Measurement& measurement);

}  // namespace gpufacts::c
