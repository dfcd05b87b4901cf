#include "lang/log.hpp"

#include <fmt/args.h>
#include <fmt/printf.h>

#include <mutex>
#include <unordered_map>

#include "base/fail.hpp"
#include "base/fork.hpp"
#include "base/hash.hpp"

namespace anywarp::lang {
namespace {

// The header. Printed records follow it: a message's number, then its values.
enum HeaderWord : u8 { printed_words, fault_message, fault_block, fault_thread = 5, fault_values };

constexpr std::size_t most_values = 16;
/// A record that starts before this fits.
constexpr u32 print_limit = log_words - log_header_words - (1 + 2 * most_values);

struct Message {
  std::string format;
  std::vector<DType> types;

  friend bool operator==(const Message&, const Message&) = default;
};

class Messages {
 public:
  static Messages& all() {
    static Messages& messages = *new Messages;  // Streams may report while statics are destroyed.
    return messages;
  }

  u32 add(const Message& message) {
    const std::lock_guard lock(mutex_);
    auto number = static_cast<u32>(Hash().add_text(message.format).add_all<DType>(message.types).value() | 1);
    while (table_.try_emplace(number, message).first->second != message) number += 2;
    return number;
  }

  Message find(u32 number) {
    const std::lock_guard lock(mutex_);
    const auto found = table_.find(number);
    if (found == table_.end())
      fail(ErrorCode::kernel_fault, "a kernel wrote outside its arrays, over the log");
    return found->second;
  }

 private:
  ShortMutex<> mutex_;
  std::unordered_map<u32, Message> table_;
};

u64 take_wide(const u32*& next) {
  next += 2;
  return next[-2] | u64{next[-1]} << 32;
}

std::string format_record(const Message& message, const u32*& next) {
  fmt::dynamic_format_arg_store<fmt::printf_context> values;
  for (const DType type : message.types) {
    visit_dtype(register_type(type), [&]<class T>(T) {
      if constexpr (sizeof(T) == 8) {
        values.push_back(std::bit_cast<T>(take_wide(next)));
      } else {
        values.push_back(std::bit_cast<decltype(+T{})>(*next++));
      }
    });
  }
  return fmt::vsprintf(fmt::string_view(message.format), fmt::printf_args(values));
}

std::string escape_braces(std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped.append(c == '{' || c == '}' ? 2 : 1, c);
  return escaped;
}

void write_words(const Span<u32>& destination, const std::vector<Value<u32>>& words) {
  for (std::size_t i = 0; i < words.size(); ++i) destination[i] = words[i];
}

}  // namespace

u32 register_fault(std::string format) { return Messages::all().add({std::move(format), {}}); }

std::string location_prefix(const ir::Instruction& instruction) {
  if (instruction.file == nullptr) return {};
  return fmt::format("{}:{}: ", escape_braces(instruction.file), instruction.line);
}

void write_fault(const Value<u32>& message, const Value<u64>& first, const Value<u64>& second) {
  const Span<u32> log(detail::Region::log());
  when(atomic_compare_exchange(log[+fault_message], 0, message) == 0, [&] {
    // An operator may not ask for ids, but its fault names those of the kernel that it is part of.
    const auto id = [](Op op, u64 axis) {
      return Value<u32>(Trace::current().emit({.op = op, .immediate = axis}, DType::u32, {}));
    };
    std::vector<Value<u32>> words{id(Op::block_index, 0), id(Op::block_index, 1), id(Op::block_index, 2),
                                  id(Op::thread_index, 0)};
    append_words(first, words);
    append_words(second, words);
    write_words(log.from(+fault_block), words);
  });
}

std::size_t used_log_words(std::span<const u32> header) {
  return std::min(log_words, log_header_words + header[printed_words]);
}

LogContents read_log(std::span<const u32> words) {
  LogContents contents;
  const u32* next = words.data() + log_header_words;
  const u32* end = next + std::min(words[printed_words], print_limit);
  while (next < end) {
    const Message message = Messages::all().find(*next++);
    contents.printed += format_record(message, next);
  }
  if (words[printed_words] >= print_limit) {
    contents.printed += "anywarp: kernels printed more than the log holds between waits; the rest is lost\n";
  }
  contents.fault = read_fault(words);
  return contents;
}

std::optional<std::string> read_fault(std::span<const u32> header) {
  if (header[fault_message] == 0) return std::nullopt;
  const u32* values = &header[fault_values];
  const auto first = static_cast<i64>(take_wide(values));
  const auto second = static_cast<i64>(take_wide(values));
  return fmt::format(fmt::runtime(Messages::all().find(header[fault_message]).format), first, second) +
         fmt::format(" (block {},{},{}, thread {})", header[fault_block], header[fault_block + 1],
                     header[fault_block + 2], header[fault_thread]);
}

}  // namespace anywarp::lang

namespace anywarp {

void detail::print(std::string_view format, const Pack& values) {
  using namespace lang;
  if (values.size() > most_values) {
    fail(ErrorCode::invalid_kernel, "printf takes at most {} values, but got {}", most_values, values.size());
  }
  Message message{std::string(format), {}};
  for (const Any& value : values) message.types.push_back(at_least_float32(value.dtype()));
  try {
    const std::array<u32, 2 * most_values> zeros{};
    const u32* next = zeros.data();
    format_record(message, next);
  } catch (const fmt::format_error& error) {
    fail(ErrorCode::invalid_kernel, "printf: \"{}\" does not fit its values: {}", format, error.what());
  }
  std::vector<Value<u32>> record{Messages::all().add(message)};
  for (const Any& value : values) append_words(cast(value, at_least_float32(value.dtype())), record);

  const Span<u32> log(Region::log());
  when(atomic_load(log[+printed_words]) < print_limit, [&] {  // So that the count cannot wrap.
    const Value<u32> start = atomic_add(log[+printed_words], record.size());
    when(start < print_limit, [&] { write_words(log.from(start + log_header_words), record); });
  });
}

void check(const Condition& condition, std::string_view message) {
  ir::Instruction instruction = lang::located(detail::Op::check, condition.where);
  instruction.immediate =
      lang::register_fault(lang::location_prefix(instruction) + lang::escape_braces(message));
  lang::Trace::current().emit(instruction, DType::boolean, {condition.value.node()});
}

}  // namespace anywarp
