#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <vector>

#include "io/file.hpp"

namespace anywarp::io {

/// Nothing unless all of the word is one number of the type.
template <class T>
std::optional<T> parse_number(std::string_view word) {
  if (word.starts_with('+')) word.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
  return error == std::errc() && end == word.end() ? std::optional(value) : std::nullopt;
}

/// The lines of a text as words, with any kind of line end. It passes over blank lines, and those that start
/// with '#'. The text must outlive it.
class Lines {
 public:
  Lines(std::filesystem::path path, std::string_view text) : path_(std::move(path)), rest_(text) {}

  bool next() {
    for (words.clear(); words.empty() && !rest_.empty(); ++number_) {
      const auto is_end = [](char c) { return c == '\n' || c == '\r'; };
      const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\0' || c == '\x1A'; };
      const std::string_view line(rest_.begin(), std::ranges::find_if(rest_, is_end));
      rest_.remove_prefix(line.size());
      is_unfinished_ = rest_.empty();
      rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
      for (const char* at = line.begin(); (at = std::find_if_not(at, line.end(), is_blank)) != line.end();
           at = words.back().end())
        words.emplace_back(at, std::find_if(at, line.end(), is_blank));
      if (!words.empty() && words[0].starts_with('#')) words.clear();
    }
    return !words.empty();
  }

  /// Whether the text ends with this line, and has no line end.
  bool is_unfinished() const { return is_unfinished_; }

  /// Drops the first word from `first` on that starts with '#', and all after it.
  void drop_comment(std::size_t first = 0) {
    while (first < words.size() && !words[first].starts_with('#')) ++first;
    words.resize(std::min(first, words.size()));
  }

  /// The words from `first` up to `end`, with the blanks between them.
  std::string text_of(std::size_t first, std::size_t end) const {
    return {words[first].begin(), words[end - 1].end()};
  }

  template <class T>
  T number(std::size_t which) const {
    if (which >= words.size()) fail("it ends too soon");
    const std::optional<T> value = parse_number<T>(words[which]);
    if (!value)
      fail(fmt::format("expected a {}number, but got '{:.40}'", std::is_integral_v<T> ? "whole " : "",
                       words[which]));
    return *value;
  }

  [[noreturn]] void fail(std::string_view cause) const {
    fail_on(path_, fmt::format("line {}: {}", number_, cause));
  }

  std::vector<std::string_view> words;

 private:
  std::filesystem::path path_;
  std::string_view rest_;
  std::size_t number_ = 0;
  bool is_unfinished_ = false;
};

}  // namespace anywarp::io
