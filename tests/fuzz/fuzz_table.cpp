#include "exercise.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  gpufacts::exercise({data, size}, gpufacts::SavedKind::smi_table);
  return 0;
}
