#include "report/html.hpp"

#include <gpufacts/machine.hpp>

#include "base/format.hpp"
#include "terminal/line.hpp"

namespace gpufacts {
namespace {

constexpr std::string_view style_sheet = R"(
:root { color-scheme: light dark; --ink: #1d232a; --paper: #fff; --faint: #5d6874; --rule: #dde2e7;
  --s0: #2f7d1e; --s1: #1f66c1; --s2: #c2570c; --s3: #8a46b8; --fail: #c22525; --warn: #9a6700; }
@media (prefers-color-scheme: dark) { :root { --ink: #e3e8ed; --paper: #14181d; --faint: #97a3af; --rule: #2d353e;
  --s0: #7bc950; --s1: #66a9ff; --s2: #ff9f5a; --s3: #c792ea; --fail: #ff7070; --warn: #e3b341; } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 62rem;
  margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.6rem; margin-bottom: 0; } h2 { font-size: 1.15rem; margin-top: 2rem; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { text-align: left; vertical-align: top; padding: .3rem 1rem .3rem 0; border-bottom: 1px solid var(--rule); }
th, code, small, td span { white-space: nowrap; } th, td span { font-weight: 600; }
table { margin-top: 1rem; } li { margin-bottom: .5rem; }
.faint, .skip { color: var(--faint); } .pass { color: var(--s0); } .warn { color: var(--warn); }
.fail { color: var(--fail); }
figure { margin: .8rem 0 0; break-inside: avoid; } figcaption span { margin-left: .8rem; font-size: .85rem; }
output { float: right; font-size: .85rem; color: var(--faint); font-variant-numeric: tabular-nums; }
figure > svg { width: 100%; display: block; user-select: none; touch-action: pan-y; }
svg text { fill: var(--faint); font-size: 11px; } .ticks { text-anchor: middle; } svg line { stroke: var(--rule); }
svg path { fill: none; stroke: currentColor; stroke-width: 1.5; vector-effect: non-scaling-stroke; }
svg rect { fill: currentColor; } svg .cursor { fill: var(--faint); opacity: .45; }
svg .striped rect:nth-of-type(even) { opacity: .6; }
button { font: inherit; margin-right: .5rem; }
.shares td { padding-block: .15rem; } .shares td:nth-child(-n+2) { width: 4rem; white-space: nowrap; }
.shares td:last-child { overflow-wrap: normal; }
.shares meter { width: 6rem; } .part { padding-left: 1.2rem; }
.answer { font-size: 1.15rem; }
pre { margin: .3rem 0; padding: .3rem .5rem; white-space: pre-wrap; border: 1px solid var(--rule); user-select: all; }
.operators td:not(:nth-child(3)), .figures td:not(:last-child) { white-space: nowrap; }
.operators .faint { font-size: .85rem; }
.flame { overflow: hidden; font-size: 12px; line-height: 20px; } .flame div { float: left; }
.flame p { margin: 0; height: 20px; overflow: hidden; white-space: nowrap; text-overflow: ellipsis; text-indent: 4px;
  cursor: pointer; box-shadow: inset -1px -1px var(--paper);
  background: color-mix(in srgb, var(--fill) 35%, var(--paper)); }
.flame p:hover { text-decoration: underline; } .flame .zoomed { width: 100% !important; }
.flame .zoomed:has(> .zoomed) > div:not(.zoomed) { display: none; }
.own { --fill: var(--s2); } .library { --fill: var(--s1); } .framework { --fill: var(--faint); }
.key { padding: 0 .3rem; color: var(--ink); background: color-mix(in srgb, var(--fill) 35%, var(--paper)); }
details { margin-top: .8rem; } summary { cursor: pointer; color: var(--faint); }
.grid { overflow-x: auto; } .grid table { width: auto; min-width: 50%; }
.grid th, .grid td { padding: .1rem .6rem; text-align: right; white-space: nowrap; }
.grid th:first-child { text-align: left; padding-left: 0; } .grid code, .grid small { font-weight: 400; }
.grid tr:has(th + th) th { padding-top: 1rem; }
.grid .warn, .grid .fail { font-weight: 700; background: color-mix(in srgb, currentColor 15%, transparent); }
.s0 { color: var(--s0); } .s1 { color: var(--s1); } .s2 { color: var(--s2); } .s3 { color: var(--s3); }
)";

}  // namespace

Html::Html(std::string_view text) {
  for (const char letter : printable(text)) {
    const bool is_markup = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    markup_ += is_markup ? formatted("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
}

Html Html::element(std::string_view opening, const Html& content) {
  Html html;
  html.markup_ = formatted("<{}>{}</{}>\n", opening, content.markup_, opening.substr(0, opening.find(' ')));
  return html;
}

std::string Html::page(std::string_view title, std::string_view script) const {
  return formatted(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'{}">
<title>{}</title>
<style>{}</style>
{}<p class="faint">Made by gpufacts {}.</p>
{}</html>
)",
                   script.empty() ? "" : "; script-src 'unsafe-inline'", Html(title).markup_, style_sheet, markup_,
                   version(), script.empty() ? "" : formatted("<script>\n{}</script>\n", script));
}

Html faint(std::string_view text) { return text.empty() ? Html() : Html::element(R"(div class="faint")", text); }

Html html_table(const std::vector<std::string>& headings, const std::vector<std::vector<Html>>& rows) {
  Html all;
  for (const std::string& heading : headings) all += Html::element("th", heading);
  if (!headings.empty()) all = Html::element("tr", all);
  for (const std::vector<Html>& row : rows) {
    Html cells;
    for (const Html& cell : row) cells += Html::element(headings.empty() && &cell == row.data() ? "th" : "td", cell);
    all += Html::element("tr", cells);
  }
  return Html::element("table", all);
}

}  // namespace gpufacts
