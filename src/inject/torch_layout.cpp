#include "inject/torch_layout.hpp"

#include <unistd.h>

#include <algorithm>

#include "os/process_memory.hpp"

namespace gpufacts::inject::torch {
namespace {

/// An AtenTensorHandle of PyTorch's stable C interface: it points to the address of a c10::TensorImpl.
using TensorHandle = const Address*;
constexpr Function<void*, std::int64_t, const std::int64_t*, const std::int64_t*, std::int64_t, std::int32_t,
                   std::int32_t, std::int32_t, TensorHandle*>
    CreateTensor{"aoti_torch_create_tensor_from_blob"};
constexpr Function<TensorHandle, TensorHandle*> Clone{"aoti_torch_clone"};
constexpr Function<TensorHandle> DeleteTensor{"aoti_torch_delete_tensor_object"};

constexpr std::array<std::int64_t, 3> probe_sizes{2, 3, 7};
constexpr std::array<std::int64_t, 3> probe_strides{21, 7, 1};
constexpr std::int64_t probe_elements = 42;
constexpr std::int32_t float32 = 6;
constexpr std::int32_t cpu = 0;
constexpr std::size_t inputs_of_clone = 2;
constexpr std::uint64_t version_2_9 = 0x0209ULL << 48U;
/// More than either struct's size.
constexpr std::size_t searched_bytes = 640;

/// A wrong address gives zeros.
template <class T>
T peek(Address address) {
  T value{};
  return read_memory(getpid(), address, std::as_writable_bytes(std::span(&value, 1))) ? value : T{};
}

template <class Matches>
std::optional<std::size_t> offset_in(Address object, Matches matches) {
  for (std::size_t offset = 0; offset < searched_bytes; offset += sizeof(Address)) {
    if (matches(object + offset)) return offset;
  }
  return std::nullopt;
}

bool is_probes_head(Address address) {
  const auto head = peek<TensorHead>(address);
  return head.rank == probe_sizes.size() && std::equal(probe_sizes.begin(), probe_sizes.end(), head.sizes.begin()) &&
         std::equal(probe_strides.begin(), probe_strides.end(), head.strides.begin()) &&
         head.elements == probe_elements && head.type == float32;
}

/// PyTorch's callbacks take no argument of ours.
struct {
  Functions functions{};
  std::size_t tensor_head = 0;
  std::optional<std::size_t> inputs;
  std::optional<std::size_t> outputs;
} probe;

bool holds_the_probe(Address value_address) {
  const auto value = peek<Value>(value_address);
  return value.tag == tensor_tag && is_probes_head(static_cast<Address>(value.payload) + probe.tensor_head);
}

bool is_clone(const std::byte* record) { return std::string_view(probe.functions.name_of(record)) == "aten::clone"; }

/// They are an address and a count.
Callback::NoContext find_inputs(const std::byte* record) {
  if (!is_clone(record)) return {};
  probe.inputs = offset_in(reinterpret_cast<Address>(record), [](Address member) {
    const auto [start, count] = peek<std::array<Address, 2>>(member);
    return count == inputs_of_clone && holds_the_probe(start);
  });
  return {};
}

/// They are a std::vector.
void find_outputs(const std::byte* record, void*) {
  if (!is_clone(record)) return;
  probe.outputs = offset_in(reinterpret_cast<Address>(record), [](Address member) {
    const auto [start, end] = peek<std::array<Address, 2>>(member);
    return end - start == sizeof(Value) && holds_the_probe(start);
  });
}

template <class Pointer>
bool look_up(Pointer& pointer, const Library& library, const char* name) {
  pointer = reinterpret_cast<Pointer>(library.symbol(name));
  return pointer != nullptr;
}

}  // namespace

std::optional<Layout> probe_layout(const Library& libtorch) {
  Functions& functions = probe.functions;
  const bool has_functions =
      look_up(functions.add_for_all_threads, libtorch, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE") &&
      look_up(functions.add_for_this_thread, libtorch, "_ZN2at22addThreadLocalCallbackENS_22RecordFunctionCallbackE") &&
      look_up(functions.remove, libtorch, "_ZN2at14removeCallbackEm") &&
      look_up(functions.input_count, libtorch, "_ZNK2at14RecordFunction10num_inputsEv") &&
      look_up(functions.output_count, libtorch, "_ZNK2at14RecordFunction11num_outputsEv") &&
      look_up(functions.own_thread, libtorch, "_ZN2at14RecordFunction15currentThreadIdEv") &&
      look_up(functions.name_of, libtorch, "_ZNK2at14RecordFunction4nameEv") && CreateTensor.in(libtorch) != nullptr &&
      Clone.in(libtorch) != nullptr && DeleteTensor.in(libtorch) != nullptr;
  std::array<float, probe_elements> numbers{};
  TensorHandle tensor = nullptr;
  if (!has_functions || CreateTensor.in(libtorch)(numbers.data(), probe_sizes.size(), probe_sizes.data(),
                                                  probe_strides.data(), 0, float32, cpu, 0, &tensor) != 0) {
    return std::nullopt;
  }
  if (const std::optional<std::size_t> head = offset_in(*tensor, is_probes_head)) {
    probe.tensor_head = *head;
    Callback callback{.start = find_inputs, .end = find_outputs, .needs_inputs = true, .needs_outputs = true};
    callback.scopes[Callback::operators] = true;
    const std::uint64_t handle = functions.add_for_this_thread(callback);
    if (TensorHandle copy = nullptr; Clone.in(libtorch)(tensor, &copy) == 0) DeleteTensor.in(libtorch)(copy);
    functions.remove(handle);
  }
  DeleteTensor.in(libtorch)(tensor);
  if (probe.inputs.value_or(0) == 0 || !probe.outputs) return std::nullopt;
  std::uint64_t (*version)() = nullptr;
  return Layout{.functions = functions,
                .sequence_number = *probe.inputs - sizeof(std::int64_t),
                .inputs = *probe.inputs,
                .outputs = *probe.outputs,
                .forward_thread = *probe.outputs + 3 * sizeof(Address),
                .tensor_head = probe.tensor_head,
                .may_ask_for_values = look_up(version, libtorch, "aoti_torch_abi_version") && version() >= version_2_9};
}

}  // namespace gpufacts::inject::torch
