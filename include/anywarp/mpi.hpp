#pragma once

#include <mpi.h>

#include <functional>

#include "anywarp/array.hpp"
#include "anywarp/detail/total.hpp"
#include "anywarp/order.hpp"

// Arrays that are spread over the ranks of an MPI job. Link anywarp::mpi.
//
// The whole array is the ranks' parts in the order of their ranks. A part may have any size, or be empty.
// Every rank makes the same calls in the same order. These do not throw, since the other ranks would wait for
// ever: a failure, or a call that differs between ranks, ends the job with its message.

namespace anywarp::mpi {
namespace detail {
class RanksState;
}

struct RanksOptions {
  /// Longer transfers are split. MPI counts up to 2^31 - 1.
  std::size_t max_message_bytes = std::size_t{1} << 30;
};

/// The ranks of a communicator. One thread at a time may use it.
class Ranks {
 public:
  /// For a program that starts MPI itself. All ranks construct it together, and it works on a duplicate.
  explicit Ranks(MPI_Comm communicator, const RanksOptions& options = {});

  int rank() const;
  int size() const;
  /// Among the ranks on this machine.
  int local_rank() const;

  /// Like `Device::open`, but where `id` has no number, the ranks of a machine take its devices in turn.
  Device open_device(std::string_view id = "auto", const DeviceOptions& options = {}) const;

  /// Internal.
  detail::RanksState& state() const { return *state_; }

 private:
  std::shared_ptr<detail::RanksState> state_;
};

/// Starts MPI, calls `job` with all ranks, and finalises. If it throws on any rank, or returns while another
/// rank makes a call of this header, the job ends with the message and the exit status 1.
void run(const std::function<void(const Ranks&)>& job, const RanksOptions& options = {});

struct HaloOptions {
  /// Planes at each end of the first axis.
  std::size_t width = 1;
  /// Whether the last plane of the whole array comes before the first.
  bool periodic = false;
};

namespace detail {

using namespace anywarp::detail;

/// A view, and the scalars of its elements.
struct Part {
  RawView view;
  std::span<const Field> fields;
};

template <class T>
Part part_of(const View<T>& view) {
  return {view.raw(), fields_of<std::remove_const_t<T>>()};
}

void reduce(Stream& stream, const Ranks& ranks, const Columns& input, const Monoid& monoid,
            const Columns& total);
void scan(Stream& stream, const Ranks& ranks, bool inclusive, const Columns& input, const Columns& output,
          const Monoid& monoid);
/// The keys, and the values if there are any.
std::vector<RawView> sort(Stream& stream, const Ranks& ranks, const std::vector<Part>& parts, Order order);
void exchange_halos(Stream& stream, const Ranks& ranks, const RawView& slab, const HaloOptions& options,
                    const std::function<void()>& meanwhile);

template <class T>
Scalar<T> reduce_to(Stream& stream, const Ranks& ranks, const Columns& input, const Monoid& monoid) {
  Scalar<T> total(stream);
  detail::reduce(stream, ranks, input, monoid, columns_of(total));
  return total;
}

}  // namespace detail

/// The total of the whole array, on every rank. As on one device, an operator need not commute, and sums and
/// products of 8- and 16-bit integers have 64 bits.
template <class Total = void, Readable Input, BuiltinOperator Operator>
auto reduce(Stream& stream, const Ranks& ranks, const Input& input, Operator /*op*/) {
  using T = detail::or_default<Total, detail::total_of<Operator, typename Input::element_type>>;
  return detail::reduce_to<T>(stream, ranks, detail::columns_of(input),
                              detail::builtin_monoid<T, Operator::builtin>());
}

template <class Total = void, Readable Input, CustomOperator Operator>
auto reduce(Stream& stream, const Ranks& ranks, const Input& input, Operator op,
            const detail::or_default<Total, typename Input::element_type>& identity) {
  using T = std::remove_cvref_t<decltype(identity)>;
  return detail::reduce_to<T>(stream, ranks, detail::columns_of(input), detail::make_monoid(op, identity));
}

/// Running totals of the whole array, in row-major order.
template <Readable Input, Writable Output, BuiltinOperator Operator = detail::Plus>
void inclusive_scan(Stream& stream, const Ranks& ranks, const Input& input, const Output& output,
                    Operator op = {}) {
  detail::scan(stream, ranks, true, detail::columns_of(input), detail::columns_of(output),
               detail::monoid_for<Output>(op));
}

template <Readable Input, Writable Output, CustomOperator Operator>
void inclusive_scan(Stream& stream, const Ranks& ranks, const Input& input, const Output& output, Operator op,
                    const typename Output::element_type& identity) {
  detail::scan(stream, ranks, true, detail::columns_of(input), detail::columns_of(output),
               detail::make_monoid(op, identity));
}

template <Readable Input, Writable Output, BuiltinOperator Operator = detail::Plus>
void exclusive_scan(Stream& stream, const Ranks& ranks, const Input& input, const Output& output,
                    Operator op = {}) {
  detail::scan(stream, ranks, false, detail::columns_of(input), detail::columns_of(output),
               detail::monoid_for<Output>(op));
}

template <Readable Input, Writable Output, CustomOperator Operator>
void exclusive_scan(Stream& stream, const Ranks& ranks, const Input& input, const Output& output, Operator op,
                    const typename Output::element_type& identity) {
  detail::scan(stream, ranks, false, detail::columns_of(input), detail::columns_of(output),
               detail::make_monoid(op, identity));
}

/// This rank's part of the whole array in stable order. Whatever the keys, which have one axis, the new
/// parts' sizes are within 4% and two elements of their mean.
template <class T>
auto sorted(Stream& stream, const Ranks& ranks, const View<T>& keys, const OrderOptions& options = {}) {
  return View<std::remove_const_t<T>>(detail::sort(stream, ranks, {detail::part_of(keys)}, options.order)[0]);
}

/// The keys and their values.
template <class Key, class T>
auto sorted_pairs(Stream& stream, const Ranks& ranks, const View<Key>& keys, const View<T>& values,
                  const OrderOptions& options = {}) {
  const auto parts =
      detail::sort(stream, ranks, {detail::part_of(keys), detail::part_of(values)}, options.order);
  return std::pair(View<std::remove_const_t<Key>>(parts[0]), View<std::remove_const_t<T>>(parts[1]));
}

/// Along its first axis, `slab` has a halo, this rank's planes, and another halo. The halos are filled with
/// the planes that come before and after, whichever ranks hold them. Those past the ends of the whole are
/// left alone.
///
/// The planes travel while the work runs that `meanwhile` queues on `stream`, which sees the old halos.
template <class T>
  requires(!std::is_const_v<T>)
void exchange_halos(Stream& stream, const Ranks& ranks, const View<T>& slab, std::invocable auto&& meanwhile,
                    const HaloOptions& options = {}) {
  detail::exchange_halos(stream, ranks, slab.raw(), options, std::ref(meanwhile));
}

template <class T>
  requires(!std::is_const_v<T>)
void exchange_halos(Stream& stream, const Ranks& ranks, const View<T>& slab,
                    const HaloOptions& options = {}) {
  exchange_halos(stream, ranks, slab, [] {}, options);
}

}  // namespace anywarp::mpi
