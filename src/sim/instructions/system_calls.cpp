// The functions that a driver gives to kernels: printf, assert, malloc and free.

#include <cstdio>

#include "base/fail.hpp"
#include "sim/instructions/instructions.hpp"
#include "sim/machine/access.hpp"
#include "sim/machine/block.hpp"

namespace anywarp::sim {
namespace {

/// One thread's call.
struct Caller {
  Warp& warp;
  u32 lane;
  std::span<const Slot> arguments;

  std::byte* place_of(const Slot& slot) const {
    return warp.stacks[lane].data() + warp.frame().stack_begin + slot.offset;
  }

  u64 argument(std::size_t index) const {
    u64 value = 0;
    std::memcpy(&value, place_of(arguments[index]),
                std::min<std::size_t>(arguments[index].bytes, sizeof value));
    return value;
  }

  u64 read(u64 address, std::size_t bytes) const {
    u64 value = 0;
    if (peek(warp, lane, address, std::as_writable_bytes(std::span(&value, 1)).first(bytes))) return value;
    warp.block.report(FaultKind::out_of_bounds, warp, lane, std::nullopt, [&] {
      return fmt::format("printf or assert reads at {:#x}, which is not device memory", address);
    });
    return 0;
  }

  std::string string(u64 address, std::size_t longest = std::string::npos) const {
    if (address == 0) return "(null)";
    std::string text;
    for (u64 byte = 0; text.size() < longest && (byte = read(address++, 1)) != 0;)
      text += static_cast<char>(byte);
    return text;
  }
};

/// Formats as `printf` does, from arguments that lie packed in memory.
class Formatter {
 public:
  explicit Formatter(const Caller& caller)
      : caller_(caller), format_(caller.string(caller.argument(0))), next_(caller.argument(1)) {}

  std::string format() {
    std::string text;
    while (at_ < format_.size()) {
      const std::size_t start = at_++;
      if (format_[start] != '%' || accept("%")) {
        text += format_[start];
      } else {
        const std::optional<std::string> converted = convert();
        text += converted ? *converted : format_.substr(start, at_ - start);
      }
    }
    return text;
  }

  u32 used = 0;

 private:
  bool accept(std::string_view letters) {
    const bool found = at_ < format_.size() && letters.find(format_[at_]) != std::string_view::npos;
    at_ += found ? 1 : 0;
    return found;
  }

  u64 take(std::size_t bytes) {
    ++used;
    next_ = round_up(next_, bytes) + bytes;
    return caller_.read(next_ - bytes, bytes);
  }

  int number() {
    constexpr int widest = 4096;
    if (accept("*")) return std::clamp(static_cast<int>(take(4)), -widest, widest);
    int value = 0;
    while (accept("0123456789")) value = std::min(10 * value + (format_[at_ - 1] - '0'), widest);
    return value;
  }

  /// The host's own `snprintf` gets only a pattern that is rebuilt here, for a value of a known type.
  std::optional<std::string> convert() {
    std::string pattern = "%";
    while (accept("-+ #0")) pattern += format_[at_ - 1];
    const int width = number();
    const int precision = accept(".") ? number() : -1;
    std::size_t bytes = 4;
    while (accept("hlzjtL")) bytes = format_[at_ - 1] == 'h' ? std::max<std::size_t>(bytes / 2, 1) : 8;
    if (!accept("diuoxXcpsfFeEgGaA")) return std::nullopt;
    const char kind = format_[at_ - 1];
    const auto print = [&](const std::string& conversion, auto value) {
      const std::string whole = pattern + "*.*" + conversion;
      std::string text(std::snprintf(nullptr, 0, whole.c_str(), width, precision, value), '\0');
      std::snprintf(text.data(), text.size() + 1, whole.c_str(), width, precision, value);
      return text;
    };
    if (kind == 's') return print("s", caller_.string(take(8), precision).c_str());
    if (kind == 'p') return print("p", std::bit_cast<void*>(take(8)));
    if (kind == 'c') return print("c", static_cast<int>(take(4)));
    if (std::string_view("diuoxX").find(kind) == std::string_view::npos)
      return print({kind}, std::bit_cast<double>(take(8)));
    const Type narrowest = kind == 'd' || kind == 'i' ? Type::s8 : Type::u8;
    const auto type = static_cast<Type>(static_cast<int>(narrowest) + std::countr_zero(bytes));
    return print({'l', 'l', kind},
                 static_cast<long long>(extend(take(std::max<std::size_t>(bytes, 4)), type)));
  }

  const Caller& caller_;
  std::string format_;
  std::size_t at_ = 0;
  u64 next_;
};

u64 print(const Caller& caller) {
  Formatter formatter(caller);
  caller.warp.block.grid.print(caller.warp.block.number, formatter.format());
  return formatter.used;
}

u64 fail_assertion(const Caller& caller) {
  caller.warp.block.halt(FaultKind::assertion, caller.warp, caller.lane,
                         fmt::format("assertion `{}` failed", caller.string(caller.argument(0))));
}

u64 allocate(const Caller& caller) { return GlobalMemory::instance().allocate_on_heap(caller.argument(0)); }

u64 release(const Caller& caller) {
  if (GlobalMemory::instance().free_on_heap(caller.argument(0))) return 0;
  caller.warp.block.halt(FaultKind::trap, caller.warp, caller.lane,
                         "free of a pointer that malloc did not give, or gave once");
}

}  // namespace

Action decode_system_call(Decoder& in, std::string_view name, const std::vector<Slot>& arguments,
                          const std::vector<Slot>& results) {
  static const std::map<std::string_view, std::pair<std::size_t, u64 (*)(const Caller&)>> functions{
      {"vprintf", {2, print}},
      {"__assertfail", {5, fail_assertion}},
      {"malloc", {1, allocate}},
      {"free", {1, release}}};
  const auto found = functions.find(name);
  if (found == functions.end() || found->second.first != arguments.size())
    in.refuse(fmt::format("{} has no body here, and the simulator does not provide it", readable_name(name)));
  return [=, function = found->second.second](Warp& warp) {
    for_each_lane(warp.active, [&](u32 lane) {
      const Caller caller{warp, lane, arguments};
      const u64 result = function(caller);
      for (const Slot& slot : results)
        std::memcpy(caller.place_of(slot), &result, std::min<std::size_t>(slot.bytes, sizeof result));
    });
  };
}

}  // namespace anywarp::sim
