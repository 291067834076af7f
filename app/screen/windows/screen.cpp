#include "screen/screen.hpp"

#include <gpufacts/error.hpp>

#include "base/text.hpp"
#include "top/choices.hpp"

// Its macros would take names from the headers above.
#include "os/windows/system.hpp"

namespace gpufacts {
namespace {

constexpr WORD white = FOREGROUND_RED | FOREGROUND_GREEN | FOREGROUND_BLUE;
constexpr WORD foreground = white | FOREGROUND_INTENSITY;
constexpr unsigned bits_of_a_color = 4;

// A process has one console. We draw on a buffer of our own, so that the shell's text is there again afterwards.
FileHandle own_buffer;
WORD usual_look = white;
DWORD input_mode_before = 0;

CONSOLE_SCREEN_BUFFER_INFO state_of(const FileHandle& buffer) {
  CONSOLE_SCREEN_BUFFER_INFO state{};
  GetConsoleScreenBufferInfo(windows::native(buffer), &state);
  return state;
}

WORD look_of(Tone tone, bool has_color) {
  const auto colored = [&](int color) {
    return static_cast<WORD>(has_color ? (usual_look & ~foreground) | color : usual_look);
  };
  switch (tone) {
    case Tone::title: return usual_look | FOREGROUND_INTENSITY;
    case Tone::faint: return colored(FOREGROUND_INTENSITY);
    case Tone::accent: return colored(FOREGROUND_GREEN | FOREGROUND_BLUE);
    case Tone::good: return colored(FOREGROUND_GREEN);
    case Tone::label: return colored(FOREGROUND_GREEN | FOREGROUND_INTENSITY);
    case Tone::warning: return colored(FOREGROUND_RED | FOREGROUND_GREEN);
    case Tone::bad: return colored(FOREGROUND_RED | FOREGROUND_INTENSITY);
    case Tone::selected:
      return static_cast<WORD>((usual_look & foreground) << bits_of_a_color |
                               (usual_look >> bits_of_a_color & foreground));
    default: return usual_look;
  }
}

CHAR_INFO cell_of(char32_t character, int look) {
  // A cell holds only 16 bits.
  return {.Char = {.UnicodeChar = character > 0xFFFF ? L'?' : static_cast<wchar_t>(character)},
          .Attributes = static_cast<WORD>(look)};
}

void add_cells(std::string_view text, WORD look, std::vector<CHAR_INFO>& row) {
  while (!text.empty()) {
    const char32_t character = take_character(text);
    if (columns_of(character) == 1) row.push_back(cell_of(character, look));
    if (columns_of(character) < 2) continue;
    row.push_back(cell_of(character, look | COMMON_LVB_LEADING_BYTE));
    row.push_back(cell_of(character, look | COMMON_LVB_TRAILING_BYTE));
  }
}

std::optional<char32_t> key_for(const KEY_EVENT_RECORD& key) {
  switch (key.wVirtualKeyCode) {
    case VK_UP: return top::key_up;
    case VK_DOWN: return top::key_down;
    case VK_LEFT: return top::key_left;
    case VK_RIGHT: return top::key_right;
    case VK_PRIOR: return top::key_page_up;
    case VK_NEXT: return top::key_page_down;
    case VK_HOME: return top::key_home;
    case VK_END: return top::key_end;
    case VK_BACK: return top::key_backspace;
    case VK_RETURN: return '\n';
    default: return key.uChar.UnicodeChar != 0 ? std::optional<char32_t>(key.uChar.UnicodeChar) : std::nullopt;
  }
}

}  // namespace

// The console's size never comes from the environment.
void Screen::forget_fixed_size() {}

Screen::Screen() : style_(Style::of(standard_output)) {
  own_buffer = windows::owned(CreateConsoleScreenBuffer(
      GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE, nullptr, CONSOLE_TEXTMODE_BUFFER, nullptr));
  if (!own_buffer.is_open() || SetConsoleActiveScreenBuffer(windows::native(own_buffer)) == 0)
    throw Error(ErrorCode::failed, "cannot draw on this console: " + windows::last_error_text());
  usual_look = state_of(handle_of(standard_output)).wAttributes;
  const CONSOLE_CURSOR_INFO hidden{.dwSize = 1, .bVisible = 0};
  SetConsoleCursorInfo(windows::native(own_buffer), &hidden);
  GetConsoleMode(windows::native(handle_of(standard_input)), &input_mode_before);
  SetConsoleMode(windows::native(handle_of(standard_input)), ENABLE_PROCESSED_INPUT | ENABLE_WINDOW_INPUT);
}

Screen::~Screen() {
  SetConsoleMode(windows::native(handle_of(standard_input)), input_mode_before);
  SetConsoleActiveScreenBuffer(windows::native(handle_of(standard_output)));
  own_buffer = FileHandle();
}

int Screen::columns() const {
  const SMALL_RECT window = state_of(own_buffer).srWindow;
  return window.Right - window.Left + 1;
}

int Screen::lines() const {
  const SMALL_RECT window = state_of(own_buffer).srWindow;
  return window.Bottom - window.Top + 1;
}

void Screen::show(const Page& page) const {
  SMALL_RECT window = state_of(own_buffer).srWindow;
  const COORD size{static_cast<SHORT>(window.Right - window.Left + 1),
                   static_cast<SHORT>(window.Bottom - window.Top + 1)};
  std::vector<CHAR_INFO> cells;
  for (std::size_t row = 0; std::cmp_less(row, size.Y); ++row) {
    for (const Span& span : row < page.size() ? page[row].spans() : std::vector<Span>())
      add_cells(span.text, look_of(span.tone, style_.color), cells);
    cells.resize((row + 1) * static_cast<std::size_t>(size.X), cell_of(' ', usual_look));
  }
  WriteConsoleOutputW(windows::native(own_buffer), cells.data(), size, {0, 0}, &window);
}

std::optional<std::u32string> Screen::pressed_keys() {
  HANDLE input = windows::native(handle_of(standard_input));
  std::u32string keys;
  for (DWORD waiting = 0; GetNumberOfConsoleInputEvents(input, &waiting) != 0;) {
    if (waiting == 0) return keys;
    INPUT_RECORD event{};
    if (ReadConsoleInputW(input, &event, 1, &waiting) == 0) break;
    if (event.EventType != KEY_EVENT || event.Event.KeyEvent.bKeyDown == 0) continue;
    if (const auto key = key_for(event.Event.KeyEvent)) keys += *key;
  }
  return std::nullopt;
}

}  // namespace gpufacts
