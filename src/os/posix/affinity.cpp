#include "os/affinity.hpp"

#include <sched.h>

#include <array>
#include <cerrno>

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/files.hpp"

namespace gpufacts {

Reading<std::vector<unsigned>> pin_calling_thread_to(const std::vector<unsigned>& near) {
  // One cpu_set_t holds only 1024 CPUs.
  std::array<cpu_set_t, 8> allowed{};
  std::array<cpu_set_t, 8> chosen{};
  constexpr std::size_t size = sizeof(allowed);
  if (sched_getaffinity(0, size, allowed.data()) != 0) return Missing{Reason::no_data, error_text(errno)};
  std::vector<unsigned> both;
  for (const unsigned cpu : near) {
    if (!CPU_ISSET_S(cpu, size, allowed.data())) continue;
    CPU_SET_S(cpu, size, chosen.data());
    both.push_back(cpu);
  }
  if (both.empty())
    return Missing{Reason::no_permission,
                   formatted("the thread may use none of the GPU's CPUs ({})", range_list(near))};
  if (sched_setaffinity(0, size, chosen.data()) != 0) return Missing{Reason::no_permission, error_text(errno)};
  return both;
}

}  // namespace gpufacts
