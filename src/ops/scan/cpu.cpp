#include <atomic>
#include <thread>

#include "base/parallel.hpp"
#include "ops/common/host.hpp"
#include "ops/common/thresholds.hpp"
#include "ops/common/views.hpp"
#include "ops/elementwise/transform.hpp"
#include "ops/scan/scan.hpp"

namespace anywarp::ops {
namespace {

constexpr std::size_t piece_bytes = 128 << 10;

const Thresholds native_thresholds{
    "scan", [](const Call& call, DType type) {
      return call.runs_natively() ? Thresholds::Sizes{piece_bytes / size_of(type)} : Thresholds::Sizes{};
    }};

/// Each task folds a piece, which brings it into cache, takes the carry from the task before, and scans.
/// Memory is read once, and the grouping of floats does not depend on the number of cores.
template <class T, class Op>
void scan_pieces(const T* from, T* to, std::size_t count, T identity, Op op, bool exclusive) {
  constexpr std::size_t piece = piece_bytes / sizeof(T);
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
  if (monoid.builtin == Builtin::none || to.size() != 1) return false;
  return visit_native_dtype(to[0].dtype, [&]<class T>(T) {
    // Other layouts and types are brought into this form, so that floats are grouped alike for all of them.
    const Columns sums{contiguous_target(call, to[0])};
    const bool is_ready = is_plain(from) && from[0].dtype == to[0].dtype;
    if (!is_ready) run_transform(call, from, sums, nullptr);
    call.on_host([=, terms = is_ready ? from[0] : sums[0]](const Call& running) {
      visit_builtin(monoid.builtin, [&](auto op) {
        scan_pieces(host_data<const T>(running, terms), host_data<T>(running, sums[0]), terms.size(),
                    identity_of<T>(monoid), op, kind == ScanKind::exclusive);
      });
    });
    run_copy(call, sums[0], to[0]);
  });
}

}  // namespace anywarp::ops
