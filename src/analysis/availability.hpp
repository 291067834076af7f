#pragma once

#include "analysis/health/evidence.hpp"

namespace gpufacts {

/// In percent. Programs that only draw are a renderer beyond it.
inline constexpr double most_utilization_of_a_desktop = 50;
enum class Availability { free, held, busy, faulty };
inline constexpr std::array<std::string_view, 4> availability_names{"free", "held", "busy", "faulty"};

/// A job pauses between batches, so only a longer silence is idleness. The driver remembers a little more than this.
inline constexpr double idle_after_seconds = 10;
/// In percent. Less than this is no work.
inline constexpr double least_activity = 0.1;

inline constexpr FieldSet video_fields{"utilization.encoder", "utilization.decoder", "utilization.jpeg",
                                       "utilization.ofa"};
/// Of the busiest of those engines, in percent.
double video_utilization(const Gpu& gpu);

/// What derive_availability reads, beside the fields of failures.
FieldSet availability_inputs();
inline constexpr FieldSet slow_availability_inputs{"driver_model.current"};
/// Sets "availability" and its reason, on the GPU and on its instances, by what it shows itself.
void derive_availability(Gpu& gpu);
/// The same by all that `check` knows of the present: its siblings too, and any other recent reading of it.
void derive_availability(Gpu& gpu, const health::Evidence& evidence);
/// For each GPU.
void derive_availability(Snapshot& machine, std::vector<Gpu> other_readings = {});
/// Whether one reading cannot tell: a slowdown may be a flicker, and the work of an ended job or of a start lingers.
bool shows_a_slowdown(const Gpu& gpu);
bool works_without_a_program(const Gpu& gpu);
/// Sets "availability.warning".
void note_grave_log_lines(Snapshot& machine, const Reading<KernelLog>& log);

/// Of the field. A GPU that has stopped answering since it was set is faulty.
Reading<Availability> availability_of(const Gpu& gpu);
/// Whether a program or a pick has it, which can be known where its work cannot.
Reading<bool> is_taken(const Gpu& gpu);

/// Under this driver model Windows shares the GPU with its desktop, and pages its memory.
inline bool is_under_wddm(const Gpu& gpu) { return gpu.text("driver_model.current") == std::string("WDDM"); }
inline bool prohibits_work(const Gpu& gpu) { return gpu.text("compute_mode") == std::string("Prohibited"); }
inline constexpr const char* work_is_prohibited = "its compute mode prohibits all work";

}  // namespace gpufacts
