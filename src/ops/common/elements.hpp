#pragma once

#include "ops/common/launch.hpp"

namespace anywarp::ops {

class Elements;

/// Views of one shape, as a kernel's argument: element `i` is the tuple of their row-major elements `i`.
/// A kernel is specialised for how each is laid out, and not for sizes or most strides.
class Operands {
 public:
  enum class Access : u8 {
    aligned,     ///< Contiguous from a 16-byte boundary.
    contiguous,  ///< For indices, these two mean that an element is its own position.
    uniform,     ///< One element, repeated.
    strided,
  };

  /// The views must outlive this. `vectors` says whether the kernel gains from knowing the alignment.
  Operands(std::span<const RawView> views, bool writable, bool vectors = true);

  /// Whether runs of elements are vector accesses, or need no more than one.
  bool vectorise() const;
  /// The bytes of the widest scalar in memory.
  std::size_t widest() const;

  void key(Hash& hash, const Capabilities& device) const;
  Elements declare() const;
  void bind(Bindings& bindings) const;

 private:
  Access access_of(const RawView& view) const;
  void merge_axes();
  /// Whether most warps of a processor's core lie within one run of the innermost axis. Its compiler can then
  /// tell so at run time, and move whole vectors, if it sees the divisions and the short strides.
  bool has_long_runs(const Capabilities& device) const;
  /// In elements, if it is compiled in.
  std::optional<i64> inner_stride(const RawView& view, const Capabilities& device) const;
  /// Positions are divided by multiplying, which needs them below 2^31.
  bool small() const { return views_.front().size() <= std::size_t{1} << 31; }

  std::span<const RawView> views_;
  bool writable_;
  bool vectors_;
  /// If a view is strided: the axes that remain after merging those that are dense in all, innermost first.
  std::vector<std::pair<std::size_t, std::size_t>> axis_and_extent_;
};

inline Operands inputs(std::span<const RawView> views) { return {views, false}; }
inline Operands outputs(std::span<const RawView> views) { return {views, true}; }
/// For kernels that take one element at a time, and so need not be compiled again for another alignment.
inline Operands scalar_inputs(std::span<const RawView> views) { return {views, false, false}; }
inline Operands scalar_outputs(std::span<const RawView> views) { return {views, true, false}; }

/// `Operands` inside a kernel.
class Elements : public collectives::Sequence {
 public:
  bool empty() const { return columns_.empty(); }
  /// A zero of each scalar's type.
  Pack zeros() const;
  /// The same, with `map` applied to each element that is loaded.
  Elements mapped(Map map) const;

  /// The block asks for `count` elements from `first`, as far as they lie before `end`, to be brought into
  /// the cache. A tile that does so for a later one keeps memory busy while blocks wait.
  void prefetch(const Value<u64>& first, std::size_t count, const Value<u64>& end) const;

  Pack load(const Value<u64>& index) const override;
  void store(const Value<u64>& index, const Pack& element) const override;
  std::vector<Pack> load_run(const Value<u64>& index, unsigned count) const override;
  void store_run(const Value<u64>& index, std::span<const Pack> elements) const override;

 private:
  friend class Operands;

  struct Column {
    Operands::Access access;
    DType type;
    /// None for indices.
    std::optional<detail::Region> memory{};
    Value<i64> origin{};
    std::vector<Value<i64>> strides{};
  };

  struct Divisor {
    Any extent;
    /// Whether the other two stand for the division.
    bool multiplies;
    Value<u32> multiplier{};
    Value<u32> shift{};
  };

  std::vector<Any> coordinates(const Value<u64>& index) const;
  static Value<u64> offset(const Column& column, const Value<u64>& index, const std::vector<Any>& at);
  static Any load_scalar(const Column& column, const Value<u64>& index, const std::vector<Any>& at);

  std::vector<Column> columns_;
  /// One for each merged axis but the outermost.
  std::vector<Divisor> divisors_;
  Map map_ = [](const Pack& element) { return element; };
};

/// Inputs, seen through a function of each element. It is null for none.
struct MappedOperands {
  Operands operands;
  const detail::Function* function;

  void key(Hash& hash, const Capabilities& device) const {
    operands.key(hash, device);
    Mapping{function}.key(hash);
  }
  Elements declare() const {
    const Elements elements = operands.declare();
    return elements.mapped(Mapping{function}.declare());
  }
  void bind(Bindings& bindings) const {
    operands.bind(bindings);
    Mapping{function}.bind(bindings);
  }
};

/// The registers or shared memory that one element of these views takes.
std::size_t staged_bytes(std::span<const RawView> views);

/// How many elements of these views take so much memory.
u32 elements_in(int kibibytes, std::span<const RawView> views);

Columns joined(Columns first, const Columns& second);

}  // namespace anywarp::ops
