#pragma once

#include <optional>
#include <span>
#include <string>

#include "lang/trace.hpp"

// Kernels print and report faults by writing message numbers and raw values into a buffer that each
// stream owns. The host turns them into text. That needs nothing from a driver.

namespace anywarp::lang {

inline constexpr std::size_t log_words = std::size_t{1} << 18;
/// The words that must be zero for the log to be empty.
inline constexpr std::size_t log_header_words = 16;

/// A number for a fault's text, which takes two integers as `{0}` and `{1}`. It depends on the text
/// alone, so that kernels cached on disk stay valid.
u32 register_fault(std::string format);

/// "file.cpp:12: ", or nothing for an instruction without a line.
std::string location_prefix(const ir::Instruction& instruction);

/// Traces code that records a fault unless one was recorded already.
void write_fault(const Value<u32>& message, const Value<u64>& first, const Value<u64>& second);

/// The words of a log that are in use, given its header.
std::size_t used_log_words(std::span<const u32> header);

struct LogContents {
  std::string printed;
  std::optional<std::string> fault;
};

LogContents read_log(std::span<const u32> words);
std::optional<std::string> read_fault(std::span<const u32> header);

}  // namespace anywarp::lang
