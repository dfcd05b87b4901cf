#include "base/page.hpp"

#include <fmt/core.h>

namespace anywarp {

std::string page_head(std::string_view title, std::string_view style) {
  constexpr std::string_view look = R"(
:root { color-scheme: light dark; --ink: #1c2128; --dim: #626c78; --rule: #d5dae0; --paper: #fff; --good: #2f7fc1; --bad: #e0562e }
@media (prefers-color-scheme: dark) { :root { --ink: #e3e7ec; --dim: #98a2ae; --rule: #39414b; --paper: #161a1f } }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 1200px; margin: 2em auto; padding: 0 1em }
h2 { margin: 2em 0 0; padding-top: 1em; border-top: 1px solid var(--rule); overflow-wrap: anywhere }
h3 { font-size: 1em; margin: 1.4em 0 .3em; overflow-wrap: anywhere }
a { color: var(--good) } .dim, th, figcaption { color: var(--dim); font-weight: normal } li { overflow-wrap: anywhere }
table { border-collapse: collapse } th, td { text-align: left; padding: 1px 1.2em 1px 0; vertical-align: top }
.scroll { overflow-x: auto } figure { margin: 1em 0 } svg { width: 100%; max-width: 900px; font: 11px sans-serif }
svg text { fill: var(--ink); text-anchor: middle } svg line { stroke: var(--dim); stroke-opacity: .6 }
)";
  return fmt::format(R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title>
<style>{1}{2}</style>
<h1>{0}</h1>
)",
                     escaped(title), look, style);
}

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    const bool is_special = std::string_view("<>&\"'").find(c) != std::string_view::npos;
    safe += is_special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return safe;
}

}  // namespace anywarp
