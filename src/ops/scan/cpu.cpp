#include <atomic>
#include <thread>

#include "base/parallel.hpp"
#include "ops/common/host.hpp"
#include "ops/scan/scan.hpp"

namespace anywarp::ops {
namespace {

/// Each task folds a piece, which brings it into cache, takes the carry from the task before, and scans.
/// Memory is read once, and the grouping of floats does not depend on the number of cores.
template <class T, class Op>
void scan_pieces(const T* from, T* to, std::size_t count, T identity, Op op, bool exclusive) {
  constexpr std::size_t piece = (128 << 10) / sizeof(T);
  std::atomic<std::size_t> turn = 0;
  T carry = identity;
  parallel_for(ceil_div(count, piece), [&](std::size_t index) {
    const std::size_t begin = index * piece;
    const std::size_t end = std::min(begin + piece, count);
    const T total = fold_on_host(from + begin, end - begin, identity, op);
    while (turn.load(std::memory_order_acquire) != index) std::this_thread::yield();
    const T before = std::exchange(carry, op(carry, total));
    turn.store(index + 1, std::memory_order_release);

    // Small terms are not lost against a large carry, since it joins each result last.
    T running = identity;
    if (exclusive) {
      for (std::size_t i = begin; i < end; ++i)
        to[i] = op(before, std::exchange(running, op(running, from[i])));
    } else {
      for (std::size_t i = begin; i < end; ++i) to[i] = op(before, running = op(running, from[i]));
    }
  });
}

}  // namespace

bool scan_on_cpu(const Call& call, ScanKind kind, const Columns& from, const Columns& to,
                 const detail::Monoid& monoid) {
  if (monoid.builtin == Builtin::none || !is_plain(from) || !is_plain(to) || from[0].dtype != to[0].dtype)
    return false;
  return visit_native_dtype(to[0].dtype, [&]<class T>(T) {
    call.on_host([=](const Call& running) {
      visit_builtin(monoid.builtin, [&](auto op) {
        scan_pieces(host_data<const T>(running, from[0]), host_data<T>(running, to[0]), to[0].size(),
                    identity_of<T>(monoid), op, kind == ScanKind::exclusive);
      });
    });
  });
}

}  // namespace anywarp::ops
