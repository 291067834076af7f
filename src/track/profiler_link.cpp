#include "track/profiler_link.hpp"

#include <cstdlib>

#include "model/tracer_protocol.hpp"
#include "os/environment.hpp"

namespace gpufacts::track {

ProfilerLink::ProfilerLink() {
  if (const auto path = environment_variable(protocol::driver_hook)) awaited_library_ = *path;
}

void ProfilerLink::tell(const std::string& name, const EndedRegion& region) {
  if (!awaited_library_.empty()) {
    const Library tracer = Library::if_loaded(awaited_library_.c_str());
    if (!tracer.is_loaded()) return;
    add_region_ = AddRegion{"gpufacts_tracer_add_region"}.in(tracer);
    awaited_library_.clear();
  }
  if (add_region_ != nullptr) add_region_(name.c_str(), region.start, region.end, region.is_timed_on_gpu ? 1 : 0);
}

}  // namespace gpufacts::track
