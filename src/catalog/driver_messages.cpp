#include "catalog/driver_messages.hpp"

#include <array>

#include "model/advice.hpp"

namespace gpufacts::catalog {
namespace {
using enum Effect;
using advice::reinstall_the_driver;
using advice::sign_the_module;

constexpr std::string_view look_at_the_lines_before =
    "The NVRM lines before it in the kernel log may say why. If not, have the card's power and seating checked.";
constexpr std::string_view install_a_fitting_driver = "Install a release of the driver that supports this card.";
constexpr std::string_view find_the_other_module =
    "`lspci -k` names it, as a rule nouveau or vfio-pci. Unless the card is meant for a virtual machine, keep that "
    "module from taking it, and reboot.";
constexpr std::string_view find_the_card =
    "Look for the card in `lspci`. If it is missing, check its seating and power, or pass it to the virtual machine.";
constexpr std::string_view reboot = "Reboot. If it happens again, send nvidia-bug-report.sh's output to the vendor.";
constexpr std::string_view update_the_driver = "If programs hang or crash at that time, update the driver, and reboot.";

// The words are those of the open kernel modules 595, of the closed driver 535 and of Linux. A message of several lines
// is known by words that stand in one of them.
constexpr auto messages = std::to_array<DriverMessage>({
    {" is 0M @ 0x", stops_a_gpu, "it was given no PCI address space",
     "Turn on \"Above 4G decoding\" in the BIOS, or boot with pci=realloc. A virtual machine needs a larger 64-bit "
     "window."},
    {"necessary power cables", stops_a_gpu, "its power cables are not connected",
     "Connect all of the card's power cables."},
    {"requires use of the NVIDIA open kernel modules", stops_a_gpu, "it needs the open kernel modules",
     "Install the open flavour of the driver, such as nvidia-open, and reboot."},
    {"is not supported by open", stops_a_gpu, "the open kernel modules do not support it",
     "Install the proprietary flavour of the driver, and reboot."},
    {"in this system is not supported by the", stops_a_gpu, "this release of the driver does not support it",
     install_a_fitting_driver},
    {"ignoring the legacy GPU", stops_a_gpu, "it needs a legacy driver", install_a_fitting_driver},
    {"No interrupts of any type", stops_a_gpu, "it was given no interrupt",
     "Update the BIOS, and do not boot with pci=nomsi."},
    {"request_irq() failed", stops_a_gpu, "it was given no interrupt",
     "Update the BIOS, and do not boot with pci=nomsi."},
    {"requires auto onlining mode", stops_a_gpu, "its memory could not be brought online",
     "Boot with memhp_default_state=online_movable."},
    {"nvidia: probe of ", stops_a_gpu, "the driver's probe failed", look_at_the_lines_before, true},
    {"probe with driver nvidia failed", stops_a_gpu, "the driver's probe failed", look_at_the_lines_before, true},

    {"is already bound to nouveau", stops_the_driver, "nouveau holds the card",
     "Keep nouveau from loading, and reboot."},
    {"nouveau, rivafb, nvidiafb", stops_the_driver, "another module holds the card", find_the_other_module, true},
    {"NVRM: No NVIDIA devices probed", stops_the_driver, "another module holds the card", find_the_other_module, true},
    {"NVRM: No NVIDIA graphics adapter probed", stops_the_driver, "another module holds the card",
     find_the_other_module, true},
    {"NVRM: No NVIDIA GPU found", stops_the_driver, "no card was found that the driver supports", find_the_card, true},
    {"NVRM: No NVIDIA graphics adapter found", stops_the_driver, "no card was found that the driver supports",
     find_the_card, true},
    {"Legacy drivers. Please", stops_the_driver, "the card needs a legacy driver", install_a_fitting_driver},
    {"nvidia: disagrees about version of symbol", stops_the_driver, "the module was built for another kernel",
     reinstall_the_driver},
    {"nvidia: Unknown symbol", stops_the_driver, "the module was built for another kernel", reinstall_the_driver},
    {"nvidia: version magic", stops_the_driver, "the module was built for another kernel", reinstall_the_driver},
    {"None of the NVIDIA devices were initialized", stops_the_driver, "no card could be started",
     look_at_the_lines_before, true},
    {"None of the NVIDIA graphics adapters were initialized", stops_the_driver, "no card could be started",
     look_at_the_lines_before, true},
    {"nvidia: loading of unsigned module is rejected", stops_the_driver, "the module's signature was refused",
     sign_the_module},
    {"Loading of unsigned module is rejected", may_stop_the_driver, "a module's signature was refused",
     sign_the_module},
    {"oading of module with unavailable key is rejected", may_stop_the_driver, "a module's signature was refused",
     sign_the_module},
    {"oading of module with unsupported crypto is rejected", may_stop_the_driver, "a module's signature was refused",
     sign_the_module},
    {"unsigned module loading is restricted", may_stop_the_driver, "a module's signature was refused", sign_the_module},
    {"Loading of unsigned modules is restricted", may_stop_the_driver, "a module's signature was refused",
     sign_the_module},
    {"NVRM: API mismatch", stops_a_program, "a program's driver library differs from the kernel module",
     advice::reboot_after_upgrade},

    {"The GPU likely needs to be reset", needs_a_reset, "the GPU's firmware (GSP) keeps failing",
     advice::reset_the_gpu},
    {"uvm encountered global fatal error", needs_a_reset, "unified memory met a fatal error", reboot},
    {"Failed to update Rx Detect Link mask", needs_a_reset, "the NVLinks could not be detected", reboot},
    {"postRxDetLinkMask failed", needs_a_reset, "the NVLinks could not be detected", reboot},
    {"Interrupts disabled to avoid a storm", needs_a_reset, "an NVSwitch raised a storm of interrupts", reboot},
    {"Failed to initialize device :", needs_a_reset, "an NVSwitch did not start", reboot},
    {"Failed during device post init", needs_a_reset, "an NVSwitch did not start", reboot},

    {"NVRM: Xid (PCI:", is_a_warning, "an Xid's line is too damaged to read", "Ask for the log as an attached file."},
    {"heartbeat timed out", is_a_warning, "the GPU's firmware (GSP) missed its heartbeat", update_the_driver},
    {"rpcRecvPoll timedout", is_a_warning, "the GPU's firmware (GSP) did not answer", update_the_driver},
    {"rpcSendMessage failed", is_a_warning, "the GPU's firmware (GSP) could not be reached", update_the_driver},
    {"unexpected WPR2 already up", is_a_warning, "the GPU's firmware (GSP) was not shut down", advice::reset_the_gpu},
    {"No firmware image found", is_a_warning, "the GPU's firmware (GSP) is not installed", reinstall_the_driver},
    {"ailed to train link", is_a_warning, "an NVLink could not be trained",
     "If it happens again, have the NVLinks inspected."},
    {"Error while waiting for GPU progress", is_a_warning, "the display engine hung", update_the_driver},
    {"Failed to query display engine channel state", is_a_warning, "the display engine hung", update_the_driver},
    {"Idling display engine timed out", is_a_warning, "the display engine hung", update_the_driver},
    {"nvidia-nvswitch: Version mismatch", is_a_warning, "the fabric manager's version differs from the driver's",
     "Install the nvidia-fabricmanager of the driver's version."},
    {"nvidia_uvm: Unknown symbol", is_a_warning, "the module that CUDA needs, nvidia_uvm, did not load",
     reinstall_the_driver},
    {"nvidia_uvm: disagrees about version", is_a_warning, "the module that CUDA needs, nvidia_uvm, did not load",
     reinstall_the_driver},
});

}  // namespace

std::span<const DriverMessage> driver_messages() { return messages; }

const DriverMessage* message_of(const LogEvent& event) {
  return event.kind == LogEvent::Kind::message ? &messages.at(static_cast<std::size_t>(event.code)) : nullptr;
}

}  // namespace gpufacts::catalog
