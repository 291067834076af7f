#include "arguments/smi_flags.hpp"

#include <algorithm>

#include "arguments/command.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts {

void refuse_if_only_smi_has(std::string_view flag) {
  const auto is_among = [&](std::string_view list) {
    const auto flags = split(list, ' ');
    return std::find(flags.begin(), flags.end(), flag) != flags.end();
  };
  constexpr std::string_view settings =
      "-pm --persistence-mode -e --ecc-config -p --reset-ecc-errors -c --compute-mode -dm --driver-model -fdm "
      "--force-driver-model --gom -r --gpu-reset -vm --virt-mode -lgc --lock-gpu-clocks -rgc --reset-gpu-clocks -lmc "
      "--lock-memory-clocks -rmc --reset-memory-clocks -lmcd --lock-memory-clocks-deferred -rmcd "
      "--reset-memory-clocks-deferred -ac --applications-clocks -rac --reset-applications-clocks -acp "
      "--applications-clocks-permission -pl --power-limit -cc --cuda-clocks -am --accounting-mode -caa "
      "--clear-accounted-apps --auto-boost-default --auto-boost-permission -mig --multi-instance-gpu -gtt "
      "--gpu-target-temp -den --dram-encryption --set-hostname";
  if (is_among(settings)) refuse_arguments(formatted("{} would change a setting, and gpufacts only reads", flag));
  if (flag.starts_with("--help-query")) refuse_arguments("`gpufacts fields` lists the fields of every query");
  if (is_among("-q --query -x --xml-format")) {
    refuse_arguments(
        formatted("{} is nvidia-smi's; `gpufacts info` and `gpufacts snapshot` show the same facts", flag));
  }
}

}  // namespace gpufacts
