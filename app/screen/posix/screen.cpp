#include "screen/screen.hpp"

#include <clocale>
#include <cstdlib>
#include <gpufacts/error.hpp>

#include "os/signals.hpp"
#include "top/choices.hpp"

// Its macros would take names such as lines and erase from the headers above.
#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>

namespace gpufacts {
namespace {

enum ColorPair : short { cyan_pair = 1, green_pair, yellow_pair, red_pair };

// Without a way to move the cursor, a terminal's own description is of no use.
bool open_terminal(const char* name) {
  SCREEN* terminal = newterm(name, stdout, stdin);
  if (terminal == nullptr) return false;
  if (tigetstr("cup") != nullptr) return true;
  endwin();
  delscreen(terminal);
  return false;
}

attr_t look_of(Tone tone, bool has_color) {
  const auto colored = [&](ColorPair pair) { return has_color ? static_cast<attr_t>(COLOR_PAIR(pair)) : A_NORMAL; };
  switch (tone) {
    case Tone::title: return A_BOLD;
    case Tone::faint: return A_DIM;
    case Tone::accent: return colored(cyan_pair);
    case Tone::good: return colored(green_pair);
    case Tone::label: return colored(green_pair) | A_BOLD;
    case Tone::warning: return colored(yellow_pair);
    case Tone::bad: return colored(red_pair) | A_BOLD;
    case Tone::selected: return A_REVERSE;
    default: return A_NORMAL;
  }
}

std::optional<char32_t> key_for(wint_t code, bool is_function_key) {
  if (!is_function_key)
    return code == 0x7F || code == '\b' ? char32_t{top::key_backspace} : static_cast<char32_t>(code);
  switch (code) {
    case KEY_UP: return top::key_up;
    case KEY_DOWN: return top::key_down;
    case KEY_LEFT: return top::key_left;
    case KEY_RIGHT: return top::key_right;
    case KEY_PPAGE: return top::key_page_up;
    case KEY_NPAGE: return top::key_page_down;
    case KEY_HOME: return top::key_home;
    case KEY_END: return top::key_end;
    case KEY_BACKSPACE: return top::key_backspace;
    case KEY_ENTER: return '\n';
    default: return std::nullopt;
  }
}

}  // namespace

// With use_env(false) in place of this, ncurses 6.4 follows no resize at all.
void Screen::forget_fixed_size() {
  unsetenv("COLUMNS");
  unsetenv("LINES");
}

Screen::Screen() : style_(Style::of(standard_output)) {
  style_.unicode =
      style_.unicode && (std::setlocale(LC_CTYPE, "C.UTF-8") != nullptr || std::setlocale(LC_CTYPE, "") != nullptr);
  if (!open_terminal(nullptr) && !open_terminal("xterm") && !open_terminal("vt100")) {
    throw Error(ErrorCode::failed,
                "this system describes no terminal that top can use: install ncurses-base, or use `gpufacts -l 1`");
  }
  // ncurses reads the size before it listens for changes, so it would miss one in between.
  raise_resize_signal();
  cbreak();
  noecho();
  curs_set(0);
  keypad(stdscr, true);
  nodelay(stdscr, true);
  set_escdelay(25);
  style_.color = style_.color && has_colors() && start_color() == OK && use_default_colors() == OK;
  if (!style_.color) return;
  init_pair(cyan_pair, COLOR_CYAN, -1);
  init_pair(green_pair, COLOR_GREEN, -1);
  init_pair(yellow_pair, COLOR_YELLOW, -1);
  init_pair(red_pair, COLOR_RED, -1);
}

Screen::~Screen() {
  endwin();
  std::fflush(stdout);
}

int Screen::columns() const { return getmaxx(stdscr); }

int Screen::lines() const { return getmaxy(stdscr); }

void Screen::show(const Page& page) const {
  werase(stdscr);
  int row = 0;
  for (const Line& line : page) {
    wmove(stdscr, row++, 0);
    for (const Span& span : line.spans()) {
      wattrset(stdscr, static_cast<int>(look_of(span.tone, style_.color)));
      waddstr(stdscr, (style_.unicode ? span.text : in_ascii(span.text)).c_str());
    }
  }
  wrefresh(stdscr);
}

std::optional<std::u32string> Screen::pressed_keys() {
  if (!wait_for_input(standard_input, Deadline())) return std::nullopt;
  std::u32string keys;
  wint_t code = 0;
  for (int kind = wget_wch(stdscr, &code); kind != ERR; kind = wget_wch(stdscr, &code)) {
    if (const auto key = key_for(code, kind == KEY_CODE_YES)) keys += *key;
  }
  return keys;
}

}  // namespace gpufacts
