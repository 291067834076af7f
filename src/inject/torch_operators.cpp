#include "inject/torch_operators.hpp"

#include <pthread.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "base/time.hpp"
#include "inject/torch_layout.hpp"

namespace gpufacts::inject::torch {
namespace {

/// Flags and counts are below it. Anything larger may be an address, which would make each call look new.
constexpr std::int64_t largest_number = 65535;
constexpr double longest_wait_seconds = 1;
constexpr const char* libtorch_name = "libtorch_cpu.so";

// PyTorch's callbacks take no argument of ours. These two are set before the first is added.
Layout layout{};
Observer the_observer{};

/// Held while we are inside libtorch, which must neither end nor be forked meanwhile.
std::timed_mutex& libtorch_mutex() {
  static auto* const mutex = new std::timed_mutex;
  return *mutex;
}
std::optional<Support> support;
bool is_exiting = false;
std::optional<std::array<std::uint64_t, 2>> handles;

template <class T>
T member_of(const std::byte* object, std::size_t offset) {
  T value;
  std::memcpy(&value, object + offset, sizeof value);
  return value;
}

/// TorchScript passes its whole stack, with the operator's values at the end.
std::span<const Value> own_values(std::span<const Value> all, std::size_t (*count)(const std::byte*),
                                  const std::byte* record) {
  return all.empty() ? all : all.last(std::min(all.size(), count(record)));
}

template <Callback::Scope Scope>
Callback::NoContext on_start(const std::byte* record) {
  const auto* inputs = member_of<const Value*>(record, layout.inputs);
  const auto count = member_of<std::size_t>(record, layout.inputs + sizeof(void*));
  const bool is_backward_node = Scope == Callback::backward_nodes;
  the_observer.on_start({.identity = record,
                         .name = layout.functions.name_of(record),
                         .sequence_number = member_of<std::int64_t>(record, layout.sequence_number),
                         .thread = is_backward_node ? member_of<std::uint64_t>(record, layout.forward_thread)
                                                    : layout.functions.own_thread(),
                         .is_backward_node = is_backward_node,
                         .inputs = own_values({inputs, count}, layout.functions.input_count, record)});
  return {};
}

void on_end(const std::byte* record, void*) {
  const auto [first, last] = member_of<std::array<const Value*, 2>>(record, layout.outputs);
  the_observer.on_end(record, own_values({first, last}, layout.functions.output_count, record));
}

/// A backward node is not asked for its inputs: with one more reference to a gradient, autograd would copy it.
template <Callback::Scope Scope>
std::uint64_t add_callback() {
  const bool needs_values = Scope == Callback::operators && layout.may_ask_for_values;
  Callback callback{
      .start = on_start<Scope>, .end = on_end, .needs_inputs = needs_values, .needs_outputs = needs_values};
  callback.scopes[Scope] = true;
  return layout.functions.add_for_all_threads(callback);
}

/// The handler runs before all that libtorch has made by now is destroyed.
void guard_exit() {
  std::atexit([] {
    const std::unique_lock lock(libtorch_mutex(), deadline_in(longest_wait_seconds));
    is_exiting = true;
  });
}

void guard_forks() {
  thread_local bool has_lock = false;
  const auto unlock = [] {
    if (has_lock) libtorch_mutex().unlock();
  };
  pthread_atfork([] { has_lock = libtorch_mutex().try_lock_until(deadline_in(longest_wait_seconds)); }, unlock, unlock);
}

/// Text that is cut off where the buffer ends.
class Writer {
 public:
  explicit Writer(std::span<char> buffer) : buffer_(buffer) {}

  void add(char letter) {
    if (size_ < buffer_.size()) buffer_[size_++] = letter;
  }
  void add(std::int64_t number) {
    std::array<char, 24> digits{};
    std::for_each(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr,
                  [&](char digit) { add(digit); });
  }
  /// Empty if it did not fit, since half a size is a wrong one.
  [[nodiscard]] std::string_view text() const { return {buffer_.data(), size_ < buffer_.size() ? size_ : 0}; }

 private:
  std::span<char> buffer_;
  std::size_t size_ = 0;
};

// Only plain reads: PyTorch's own accessors throw or run Python for some kinds of tensor.
void describe_tensor(const Value& value, Writer& writer) {
  const auto* tensor = member_of<const std::byte*>(reinterpret_cast<const std::byte*>(&value.payload), 0);
  const auto head = member_of<TensorHead>(tensor, layout.tensor_head);
  const std::int64_t* sizes = head.sizes.data();
  const std::int64_t* strides = head.strides.data();
  if (head.rank > TensorHead::most_inline_sizes) {
    sizes = member_of<const std::int64_t*>(tensor, layout.tensor_head + offsetof(TensorHead, sizes));
    strides = sizes + head.rank;
  }
  writer.add(std::int64_t{head.type});
  writer.add(':');
  for (std::size_t i = 0; i < head.rank; ++i) {
    if (i > 0) writer.add('x');
    writer.add(strides[i] == 0 && sizes[i] > 1 ? -sizes[i] : sizes[i]);
  }
}

}  // namespace

bool notice() {
  if (!Library::if_loaded(libtorch_name).is_loaded()) return false;
  guard_exit();
  guard_forks();
  return true;
}

Support observe(const Observer& observer, bool is_wanted) {
  // The loader's lock is taken before ours, since a library's constructor may fork.
  const Library libtorch = support ? Library() : Library::if_loaded(libtorch_name);
  const std::lock_guard lock(libtorch_mutex());
  if (is_exiting) return support.value_or(Support::whole);
  if (!support) {
    const std::optional<Layout> found = probe_layout(libtorch);
    // The probe may have had it make its list of callbacks.
    guard_exit();
    support = !found ? Support::unknown_layout : found->may_ask_for_values ? Support::whole : Support::without_sizes;
    layout = found.value_or(Layout{});
    the_observer = observer;
  }
  if (support == Support::unknown_layout || is_wanted == handles.has_value()) return *support;
  if (is_wanted) {
    handles = {add_callback<Callback::operators>(), add_callback<Callback::backward_nodes>()};
  } else {
    std::ranges::for_each(*handles, layout.functions.remove);
    handles.reset();
  }
  return *support;
}

std::string_view describe(std::span<const Value> values, std::span<char> buffer) {
  Writer writer(buffer);
  for (const Value& value : values) {
    if (&value != values.data()) writer.add(',');
    if (value.tag == tensor_tag) {
      describe_tensor(value, writer);
    } else if (value.tag != 0 && value.payload >= -1 && value.payload <= largest_number) {
      writer.add(value.payload);
    } else {
      writer.add('_');
    }
  }
  return writer.text();
}

}  // namespace gpufacts::inject::torch
