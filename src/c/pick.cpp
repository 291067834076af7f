#include "api/pick.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "c/boundary.hpp"
#include "formats/json_object.hpp"
#include "nvidia/program_cuda.hpp"

namespace gpufacts::c {
namespace {

PickOptions pick_options(int count, const char* free_size, double wait_seconds) {
  if (count < 1 || count > most_gpus_to_pick)
    throw Error(ErrorCode::bad_input, formatted("the number of GPUs must be from 1 to {}", most_gpus_to_pick));
  if (!(wait_seconds >= 0)) throw Error(ErrorCode::bad_input, "the time to wait must be 0 or more");
  // Once CUDA has started, it no longer reads the variable that the program is about to set.
  return {.demand = {.count = static_cast<std::size_t>(count),
                     .free_bytes = free_size != nullptr ? std::optional(parse_memory_size(free_size)) : std::nullopt},
          .request = {.may_start_cuda = nvidia::program_uses_cuda()},
          .wait_seconds = wait_seconds};
}

}  // namespace

extern "C" gpufacts_status gpufacts_pick(int count, const char* free_size, double wait_seconds, int hold,
                                         gpufacts_progress progress, void* context, gpufacts_result** result) {
  return create(result, [&] {
    PickOptions options = pick_options(count, free_size, wait_seconds);
    std::optional<Claims> claims;
    if (hold != 0) options.claims = &claims.emplace();
    const Pick found =
        pick(options, [&](const Pick&) { return progress == nullptr || progress("waiting", 0, context) != 0; });
    if (found.uuids.empty()) throw NoValue{formatted("{}. {}", found.shortage, join(found.obstacles, "; "))};
    if (claims) claims->keep_until_exit();
    const auto gpu_json = [](const std::string& uuid) { return JsonObject().add("uuid", uuid).done(); };
    return JsonObject().add("gpus", json_array(found.uuids, gpu_json)).done();
  });
}

}  // namespace gpufacts::c
