#pragma once

#include "hosts/ask.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

enum class HostLayout { row_for_each_gpu, row_for_each_host };
/// The first where it fits the lines, judging by the hosts that have answered so far.
HostLayout layout_for(std::span<const hosts::HostSnapshot> answered, std::size_t host_count, int lines);

/// Headings, and a line for each host; or for each GPU, instance, or host without any.
Page hosts_view(std::span<const hosts::HostSnapshot> machines, HostLayout layout, int columns);
/// "24 GPUs on 3 hosts: 9 free, 15 busy"; then how many hosts could not be read, or only in part.
Page hosts_summary(std::span<const hosts::HostSnapshot> machines, HostLayout layout, int columns);
/// Says what cannot be known of hosts that were read through nvidia-smi, if any were.
Page smi_caveat(std::size_t host_count, std::string_view limit, int columns);

}  // namespace gpufacts
