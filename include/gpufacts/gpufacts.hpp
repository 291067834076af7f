#pragma once

#include <gpufacts/error.hpp>
#include <gpufacts/machine.hpp>
#include <gpufacts/measure.hpp>
#include <gpufacts/reading.hpp>
#include <gpufacts/tracker.hpp>
