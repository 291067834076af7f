#include "profile/time_tally.hpp"

namespace gpufacts::profile {

void Times::add(const Times& other) {
  for (const auto part : {&Times::traced, &Times::only_copying, &Times::only_communicating, &Times::untraced_stalled,
                          &Times::untraced_working, &Times::idle_while_working, &Times::cpu, &Times::cpu_known}) {
    this->*part += other.*part;
  }
  for (const GapLength length : {brief, medium, stall}) idle.at(length) += other.idle.at(length);
}

void TimeTally::add(const TimeTally& other) {
  exact.add(other.exact);
  for (const auto& [activity, times] : other.sampled) sampled[activity].add(times);
  for (const auto& [stack, seconds] : other.other_threads) other_threads[stack] += seconds;
}

}  // namespace gpufacts::profile
