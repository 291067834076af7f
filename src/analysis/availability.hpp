#pragma once

#include "model/snapshot.hpp"

namespace gpufacts {

enum class Availability { free, held, busy, faulty };
inline constexpr std::array<std::string_view, 4> availability_names{"free", "held", "busy", "faulty"};

/// A job pauses between batches, so only a longer silence is idleness. The driver remembers a little more than this.
inline constexpr double idle_after_seconds = 10;
/// In percent. Less than this is no work.
inline constexpr double least_activity = 0.1;
/// A program that uses CUDA holds at least this much of a GPU's memory.
inline constexpr double smallest_context = 128 * mebibyte;

/// What derive_availability reads.
FieldSet availability_inputs();
/// Sets "availability" and its reason, on the GPU and on its instances.
void derive_availability(Gpu& gpu);

/// Of the field. A GPU that has stopped answering since it was set is faulty.
Reading<Availability> availability_of(const Gpu& gpu);
/// Whether a program or a pick has it, which can be known where its work cannot.
Reading<bool> is_taken(const Gpu& gpu);

inline bool prohibits_work(const Gpu& gpu) { return gpu.text("compute_mode") == std::string("Prohibited"); }
inline constexpr const char* work_is_prohibited = "its compute mode prohibits all work";

}  // namespace gpufacts
