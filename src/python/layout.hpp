#pragma once

#include <array>
#include <cstddef>
#include <optional>

namespace gpufacts::python {

/// Where one release of CPython keeps what a stack is read from, in a 64-bit build with the GIL. Each number is the
/// offset of a member in its struct.
struct Layout {
  int minor_version;
  struct {
    std::size_t first_interpreter, next_interpreter, first_thread;
  } runtime;
  struct {
    std::size_t id, frame;
    /// Where `frame` leads to a _PyCFrame, the frame's place in that.
    std::optional<std::size_t> frame_in_c_frame{};
  } thread;
  struct {
    std::size_t previous, code, instruction;
    /// A byte: in 3.10 the frame's state, and later its owner.
    std::size_t status;
  } frame;
  struct {
    std::size_t flags, first_line, file, name, line_table, bytecode;
  } code;
  struct {
    std::size_t ascii, other;
  } text;
  struct {
    /// The kernel's number of a thread; 0 where it is not kept.
    std::size_t native_id;
    /// From 3.12 on, a thread's bits of status. Before, where the runtime names the thread that holds the GIL.
    std::size_t gil;
    /// Of a frame. A module's has its globals for its locals.
    std::size_t globals, locals, first_local;
  } more;
};

// From 3.13 on, the runtime states its own three offsets, which may change between patch releases.
// clang-format off
inline constexpr std::array<Layout, 5> layouts{{
    {10, {32, 0, 8},  {176, 24},    {24, 32, 96, 108}, {36, 40, 104, 112, 120, 0},   {48, 72},
         {0, 568, 48, 56, 352}},
    {11, {40, 0, 16}, {152, 56, 8}, {48, 32, 56, 69},  {48, 72, 112, 120, 136, 184}, {48, 72},
         {160, 576, 8, 24, 72}},
    {12, {40, 0, 72}, {136, 56, 0}, {8, 0, 56, 70},    {48, 68, 112, 120, 136, 192}, {40, 56},
         {144, 24, 24, 40, 72}},
    {13, {},          {152, 72},    {8, 0, 56, 70},    {48, 68, 112, 120, 136, 200}, {40, 56},
         {160, 32, 24, 40, 72}},
    {14, {},          {152, 72},    {8, 0, 56, 74},    {48, 68, 112, 120, 136, 208}, {40, 56},
         {160, 32, 24, 40, 80}},
}};
// clang-format on

// Alike in all of them.
inline constexpr std::size_t next_thread_offset = 8;
inline constexpr std::size_t type_offset = 8;
inline constexpr std::size_t length_offset = 16;
inline constexpr std::size_t text_state_offset = 32;
inline constexpr std::size_t bytes_offset = 32;
/// Up to 3.13, it changes with each of a dict's items.
inline constexpr std::size_t dict_version_offset = 24;
inline constexpr std::size_t first_digit_offset = 24;

}  // namespace gpufacts::python
