#pragma once

#include "hosts/ask.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

/// Headings, and a line for each GPU, instance, or host without any.
Page hosts_view(std::span<const hosts::HostSnapshot> machines, int columns);
/// "24 GPUs on 3 hosts: 9 free, 15 busy"; then how many hosts could not be read, or only in part.
Page hosts_summary(std::span<const hosts::HostSnapshot> machines, int columns);
/// Says what cannot be known of hosts that were read through nvidia-smi, if any were.
Page smi_caveat(std::size_t host_count, std::string_view limit, int columns);

}  // namespace gpufacts
