#include "inject/labeller.hpp"

#include <utility>

namespace gpufacts::inject {
namespace {

constexpr std::size_t most_forward_calls = 65536;
constexpr std::size_t deepest_operator = 12;
/// It wraps a backward node, and the sums into the gradients that follow it.
constexpr std::string_view engine_prefix = "autograd::engine::evaluate_function: ";

// PyTorch's callbacks take no argument of ours.
Labeller* the_labeller = nullptr;

}  // namespace

template <std::size_t Capacity>
struct FixedText {
  std::array<char, Capacity> letters;
  std::size_t size;

  void assign(std::string_view text) { size = text.copy(letters.data(), Capacity); }
  [[nodiscard]] std::string_view view() const { return {letters.data(), size}; }
};

struct Labeller::OpenOperator {
  const void* identity;
  FixedText<96> name;
  FixedText<400> inputs;
  bool is_backward;
  /// It records gradients during the backward pass, as a checkpoint's second forward pass does.
  bool is_recomputed;
  /// No Python runs inside it, so it has one stack.
  bool is_native;
  std::optional<std::uint32_t> stack;
  std::array<std::int64_t, 16> calls;
  std::size_t call_count;
};

/// It has no destructor, since a library may call the driver while its thread ends.
struct Labeller::ThreadState {
  std::uint32_t generation;
  std::array<OpenOperator, deepest_operator> open;
  std::size_t depth;
  /// Of the backward node that began last.
  std::optional<std::uint32_t> forward_stack;
};

Labeller::Labeller(PythonStacks& stacks, Channel& channel)
    : stacks_(stacks), channel_(channel), torch_(torch::notice() ? Torch::at_work : Torch::not_loaded) {
  the_labeller = this;
}

Labeller::ThreadState& Labeller::thread_state() {
  thread_local ThreadState state{};
  if (std::exchange(state.generation, generation_) != generation_) {
    state.depth = 0;
    state.forward_stack.reset();
  }
  return state;
}

void Labeller::watch_operators(bool is_wanted) {
  if (!std::exchange(is_watching_, is_wanted) && is_wanted) {
    stacks_.forget_addresses();
    ++generation_;
  }
  // Out of memory must not end the program.
  constexpr torch::Observer observer{.on_start =
                                         [](const torch::OperatorCall& call) {
                                           try {
                                             if (the_labeller->is_on_) the_labeller->on_start(call);
                                           } catch (const std::exception&) {
                                           }
                                         },
                                     .on_end =
                                         [](const void* identity, std::span<const torch::Value> outputs) {
                                           try {
                                             if (the_labeller->is_on_) the_labeller->on_end(identity, outputs);
                                           } catch (const std::exception&) {
                                           }
                                         }};
  // Labels without their operators would pass for complete.
  if (!is_wanted) is_on_ = false;
  if (torch_ == Torch::not_loaded && is_wanted && torch::notice()) torch_ = Torch::loaded;
  if (torch_ < Torch::at_work) return;
  const torch::Support support = torch::observe(observer, is_wanted);
  if (torch_.exchange(Torch::probed) == Torch::probed || support == torch::Support::whole) return;
  channel_.post_trouble(support == torch::Support::without_sizes ? protocol::Trouble::no_sizes
                                                                 : protocol::Trouble::no_operators);
}

std::optional<std::uint32_t> Labeller::stack_of(OpenOperator& open, const ThreadState& state) {
  if (open.is_native && open.stack) return open.stack;
  const std::uint32_t own = !open.is_backward || open.is_recomputed ? stacks_.own_stack() : 0;
  // A gradient's own gradient is recorded too, but by no Python.
  if (own == 0) open.is_recomputed = false;
  return open.stack = own == 0 && open.is_backward ? state.forward_stack : own;
}

void Labeller::on_start(const torch::OperatorCall& call) {
  ThreadState& state = thread_state();
  if (state.depth == deepest_operator) return;
  const OpenOperator* outer = state.depth > 0 ? &state.open.at(state.depth - 1) : nullptr;
  const bool is_in_native = outer != nullptr && outer->is_native;
  const bool is_engine = call.name.starts_with(engine_prefix);
  const bool records_gradient = call.sequence_number >= 0 && !call.is_backward_node;

  OpenOperator& open = state.open.at(state.depth++);
  open.identity = call.identity;
  open.name.assign(call.name.substr(is_engine ? engine_prefix.size() : 0));
  open.inputs.size = torch::describe(call.inputs, open.inputs.letters).size();
  open.is_backward = is_engine || call.is_backward_node || (outer != nullptr && outer->is_backward);
  open.is_recomputed = is_in_native ? outer->is_recomputed : open.is_backward && records_gradient;
  open.is_native = call.name.starts_with("aten::");
  open.stack = is_in_native ? outer->stack : std::nullopt;
  open.call_count = 0;
  if (call.sequence_number < 0) return;

  const std::uint32_t stack = records_gradient ? stack_of(open, state).value_or(0) : 0;
  const std::lock_guard lock(mutex_);
  forward_calls_.resize(most_forward_calls);
  ForwardCall& forward =
      forward_calls_[(static_cast<std::size_t>(call.sequence_number) + hash_of(call.thread)) % most_forward_calls];
  if (records_gradient) {
    forward = {.sequence_number = call.sequence_number, .thread = call.thread, .stack = stack};
  } else {
    const bool was_seen = forward.sequence_number == call.sequence_number && forward.thread == call.thread;
    state.forward_stack = was_seen ? std::optional(forward.stack) : std::nullopt;
  }
}

std::uint32_t Labeller::id_of(const OpenOperator& open, std::string_view outer, std::span<const torch::Value> outputs) {
  std::array<char, 256> buffer{};
  const std::string_view results = torch::describe(outputs, buffer);
  const std::hash<std::string_view> hash;
  const std::lock_guard lock(mutex_);
  const Ids::Id id =
      operators_.of(hash_of(hash(open.name.view()), hash(outer), hash(open.inputs.view()), hash(results)));
  if (id.is_new) {
    Lines lines;
    lines.begin("operator").add("id", id.number).add_word("outer", outer).add_word("inputs", open.inputs.view());
    lines.add_word("outputs", results).end_with(open.name.view());
    channel_.post(lines);
  }
  return id.number;
}

void Labeller::on_end(const void* identity, std::span<const torch::Value> outputs) {
  ThreadState& state = thread_state();
  // An operator may have begun before we watched, or end on another thread.
  std::size_t depth = state.depth;
  while (depth > 0 && state.open.at(depth - 1).identity != identity) --depth;
  if (depth == 0) return;
  state.depth = depth - 1;
  const OpenOperator& open = state.open.at(depth - 1);
  if (open.call_count == 0) return;
  std::size_t outermost = state.depth;
  while (outermost > 0 && state.open.at(outermost - 1).is_native) --outermost;
  const bool is_backward = open.is_backward && !open.is_recomputed;
  const std::string_view outer = state.open.at(is_backward ? 0 : outermost).name.view();
  Lines lines;
  lines.begin("label").add("stack", open.stack.value_or(0)).add("operator", id_of(open, outer, outputs));
  if (is_backward) lines.add("backward", 1);
  lines.add_list("calls", std::span(open.calls).first(open.call_count)).end();
  channel_.post_records(lines);
}

void Labeller::label(std::int64_t call, bool took_long) {
  if (const Torch state = torch_; state == Torch::loaded || state == Torch::at_work) {
    Torch expected = Torch::loaded;
    torch_.compare_exchange_strong(expected, Torch::at_work);
    return;
  }
  if (!is_on_) {
    const std::uint32_t stack = took_long ? stacks_.own_stack() : 0;
    if (stack == 0) return;
    Lines lines;
    lines.begin("label").add("stack", stack).add("calls", call).end();
    return channel_.post_records(lines);
  }
  ThreadState& state = thread_state();
  OpenOperator* open = state.depth > 0 ? &state.open.at(state.depth - 1) : nullptr;
  const std::optional<std::uint32_t> stack = open != nullptr ? stack_of(*open, state) : stacks_.own_stack();
  if (!stack) return;
  // Its outputs are known only at its end.
  if (open != nullptr && open->is_native && open->call_count < open->calls.size()) {
    open->calls.at(open->call_count++) = call;
    return;
  }
  Lines lines;
  lines.begin("label").add("stack", *stack);
  if (open != nullptr && open->is_backward && !open->is_recomputed) lines.add("backward", 1);
  lines.add("calls", call).end();
  channel_.post_records(lines);
}

}  // namespace gpufacts::inject
