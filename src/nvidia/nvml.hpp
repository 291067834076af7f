#pragma once

#include <algorithm>
#include <string>
#include <tuple>

#include <gpufacts/reading.hpp>

#include "nvidia/nvml_types.hpp"
#include "os/library.hpp"

namespace gpufacts::nvml {

#define NVML_FUNCTION(name, ...) inline constexpr Function<__VA_ARGS__> name{"nvml" #name};
#include "nvidia/nvml_functions.def"
#undef NVML_FUNCTION

/// How NVML's start went.
struct Start {
  Library library;
  bool is_stub = false;
  int status = function_not_found;

  [[nodiscard]] bool succeeded() const { return status == success; }
};

void enable_fast_start();
/// Loads and initialises NVML, once in a process unless that fails. It may never return.
Start start();
/// Gives up our hold on NVML and takes it again. NVML counts its users, so this cannot take it from the host program.
void restart();
/// How often start() has tried to initialise NVML in this process.
unsigned start_count();
/// The library, after start().
const Library& library();

Missing missing_for(int status);
/// A value of one of NVML's number types.
Reading<double> decode(ValueType type, u64 bits);

/// A function that the driver lacks gives function_not_found.
template <class... Parameters>
int call(Function<Parameters...> function, std::type_identity_t<Parameters>... arguments) {
  const auto pointer = function.in(library());
  return pointer != nullptr ? pointer(arguments...) : function_not_found;
}

/// Calls a function with its inputs and returns its outputs: the one, or an array of several.
template <class... Parameters, class... Inputs>
auto get(Function<Parameters...> function, Inputs... inputs) {
  using Output = std::remove_pointer_t<std::tuple_element_t<sizeof...(Inputs), std::tuple<Parameters...>>>;
  std::array<Output, sizeof...(Parameters) - sizeof...(Inputs)> outputs{};
  const int status = std::apply([&](auto&... output) { return call(function, inputs..., &output...); }, outputs);
  if constexpr (outputs.size() == 1) {
    return status == success ? Reading<Output>(outputs[0]) : missing_for(status);
  } else {
    return status == success ? Reading<decltype(outputs)>(outputs) : missing_for(status);
  }
}

/// The text in a buffer that the driver may have filled to its last byte.
template <std::size_t Size>
std::string text_in(const std::array<char, Size>& buffer) {
  return {buffer.begin(), std::find(buffer.begin(), buffer.end(), '\0')};
}

template <class... Parameters, class... Inputs>
Reading<std::string> get_text(Function<Parameters...> function, Inputs... inputs) {
  std::array<char, 256> buffer{};
  const int status = call(function, inputs..., buffer.data(), static_cast<unsigned>(buffer.size()));
  if (status != success) return missing_for(status);
  return text_in(buffer);
}

Reading<double> get_field(Handle device, FieldId id, unsigned scope = 0);

/// The newer call's answer, or the older one's where the driver lacks the newer.
template <class T, class Older>
Reading<T> or_if_too_old(Reading<T> newer, Older older) {
  return newer.is(Reason::driver_too_old) ? older() : newer;
}

/// Whether the loaded driver's version is at least major.minor.
bool driver_is_at_least(int major, int minor = 0);

}  // namespace gpufacts::nvml
