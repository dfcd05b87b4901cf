#pragma once

#include <functional>

#include "anywarp/tensor/core.hpp"

// Internal: what a binding to another language needs besides the public functions.

namespace anywarp::detail {

/// One call from that language. Its operations go to a stream and carry a line. Those on memory that another
/// library can change are fused with each other, and launched by `finish`.
class TensorCall {
 public:
  /// `before_blocking` is called before an element-wise operation launches, or waits for another thread.
  TensorCall(Stream& stream, Origin line, std::function<void()> before_blocking);
  TensorCall(const TensorCall&) = delete;
  TensorCall& operator=(const TensorCall&) = delete;
  ~TensorCall();

  /// Call it last. While an exception is under way, it throws none of its own.
  void finish();

  const Origin& line() const { return line_; }
  /// For this thread's innermost call, if it has one.
  static void announce_blocking();

 private:
  Stream& stream_;
  StreamScope scope_;
  Origin line_;
  std::function<void()> before_blocking_;
  const TensorCall* outer_;
};

/// Whether lines are worth finding.
bool is_profiling();

/// Of every device.
void launch_all_pending();

/// `ufunc(*operands, out=out)`. The result must not be of a higher kind than `out`.
void apply_into(Ufunc ufunc, std::span<const TensorArg> operands, const Tensor& out);

/// `ufunc.reduce` with NumPy's `initial` and `where`.
Tensor reduce_from(Ufunc ufunc, const Tensor& x, const np::Axes& axes, const np::TotalOptions& options,
                   const std::optional<TensorArg>& initial, const std::optional<Tensor>& where);

Tensor mean_where(const Tensor& x, const Tensor& where, const np::Axes& axes,
                  const np::TotalOptions& options);

/// `x ** exponent`, which differs from `power` in a few types and signs, as NumPy's does.
std::optional<Ufunc> ufunc_for_exponent(NumberType base, const TensorArg& exponent);

/// A tensor over an op's result, of which no other view remains.
Tensor adopt_result(Stream& stream, const RawView& view, NumberType type);

/// The first elements along one axis. They are copied if the rest would hold much more memory.
Tensor first_elements(const Tensor& x, std::size_t count);

/// While the result lives, all work on the tensor's memory is launched at its call, since another library has
/// it.
std::shared_ptr<void> lend(const Tensor& tensor);

/// Keeps the tensor's owner until the device has finished with its memory, for a lender that does not know
/// the stream.
void keep_owner_until_idle(const Tensor& tensor);
void return_finished_loans(const Device& device);

/// Null unless the tensor's memory is borrowed.
void* owner_of(const Tensor& tensor);

/// Makes later work on a stream follow all use of the tensor so far.
void order_on(Stream& stream, const Tensor& tensor);
/// Its memory, for an op that reads or writes it at once, on the stream that used it last.
RawView settled(const Tensor& tensor);
/// It changes whenever the tensor's memory may have been written to.
std::uint64_t version_of(const Tensor& tensor);

}  // namespace anywarp::detail
