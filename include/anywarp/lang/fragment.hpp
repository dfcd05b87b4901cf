#pragma once

#include <functional>

#include "anywarp/lang/memory.hpp"

// 16 x 16 matrices that the lanes of a warp hold together, and multiply on tensor cores where
// `Capabilities::matrices` has their type. Elsewhere they are emulated. Every lane of the warp must make each
// call, with the same arguments.

namespace anywarp {

inline constexpr unsigned fragment_size = 16;

/// Stands for floats that are rounded to 11 significant bits before they are multiplied.
struct tf32 {};  // NOLINT(readability-identifier-naming): like the other number types

enum class Layout : std::uint8_t { row_major, column_major };

namespace detail {

enum class FragmentRole : std::uint8_t { none, a, b, c };

/// A fragment with its types erased. As the type of the factors, `f32` means tf32.
class Fragment {
 public:
  using Update = std::function<Value<Dynamic>(const Pack&)>;

  Fragment(FragmentRole role, DType factors);
  Fragment(const Fragment&) = delete;
  Fragment(Fragment&&) = default;
  ~Fragment() = default;

  void load(const Region& memory, const Subscript& pitch, Layout layout);
  void store(const Region& memory, const Subscript& pitch, Layout layout) const;
  void add_product(const Fragment& a, const Fragment& b);
  /// Sets each element to `update` of the sources' elements in its place.
  void assign(const std::vector<const Fragment*>& sources, const Update& update);

 private:
  enum class Form : std::uint8_t { registers, opaque, emulated };
  using Visit = std::function<void(const Value<std::uint32_t>& slot, const Value<std::uint64_t>& offset)>;

  DType held_type() const;
  Node handle() const;
  Value<Dynamic> get(const Value<std::uint32_t>& slot) const;
  void set(const Value<std::uint32_t>& slot, const Value<Dynamic>& value);
  void require_memory(const Region& memory, const Subscript& pitch) const;
  void move_whole(Op op, const Region& memory, const Subscript& pitch, Layout layout) const;
  void load_pairs(const Region& memory, const Subscript& pitch, Layout layout);
  void for_each_element(const Subscript& pitch, Layout layout, const Visit& visit) const;

  FragmentRole role_;
  DType factors_;
  Form form_;
  /// A lane's share, and the local array that holds it.
  unsigned slots_ = 0;
  std::uint32_t storage_ = 0;
};

template <class T>
concept FragmentFactor = std::is_same_v<T, half> || std::is_same_v<T, bfloat16> || std::is_same_v<T, tf32> ||
                         std::is_same_v<T, double> || std::is_same_v<T, Dynamic>;

template <class T>
using factor_in_memory = std::conditional_t<std::is_same_v<T, tf32>, float, T>;

template <FragmentFactor T, FragmentRole Role>
class Factor {
 public:
  /// Loads the matrix at the start of `memory`, whose rows or columns lie `pitch` elements apart. The start
  /// and the pitch must be multiples of 16 bytes.
  Factor(const Span<const factor_in_memory<T>>& memory, const Subscript& pitch,
         Layout layout = Layout::row_major)
      : fragment_(Role, memory.region().dtype()) {
    fragment_.load(memory.region(), pitch, layout);
  }

  const Fragment& fragment() const { return fragment_; }

 private:
  Fragment fragment_;
};

}  // namespace detail

/// The left and the right factor of a product. `T` is `half`, `bfloat16`, `tf32` or `double`.
template <class T>
using FragmentA = detail::Factor<T, detail::FragmentRole::a>;
template <class T>
using FragmentB = detail::Factor<T, detail::FragmentRole::b>;

/// A sum of products of `T`. It holds doubles for doubles, and floats otherwise. Like a `Var`, it may change
/// in a branch or loop.
template <detail::FragmentFactor T>
class FragmentC {
 public:
  using Sum = std::conditional_t<std::is_same_v<T, double> || std::is_same_v<T, Dynamic>, T, float>;

  /// All zeros.
  FragmentC()
    requires(!std::is_same_v<T, Dynamic>)
      : fragment_(detail::FragmentRole::c, dtype_of<detail::factor_in_memory<T>>) {}
  explicit FragmentC(DType factors)
    requires std::is_same_v<T, Dynamic>
      : fragment_(detail::FragmentRole::c, factors) {}

  /// As a factor is loaded. A pitch of 0 repeats one row or column.
  void load(const Span<const Sum>& memory, const detail::Subscript& pitch,
            Layout layout = Layout::row_major) {
    fragment_.load(memory.region(), pitch, layout);
  }
  void store(const Span<Sum>& memory, const detail::Subscript& pitch,
             Layout layout = Layout::row_major) const {
    fragment_.store(memory.region(), pitch, layout);
  }

  /// `*this += a * b`.
  void add_product(const FragmentA<T>& a, const FragmentB<T>& b) {
    fragment_.add_product(a.fragment(), b.fragment());
  }

  /// Sets each element to `function(element, others' elements...)`, which does not learn their place.
  template <class Function, std::same_as<FragmentC>... Others>
  void update(Function function, const Others&... others) {
    fragment_.assign({&fragment_, &others.fragment_...}, [&](const detail::Pack& elements) {
      return Value<Dynamic>(
          std::apply(function, detail::unpack<std::array<Value<Sum>, 1 + sizeof...(Others)>>(elements)));
    });
  }

 private:
  detail::Fragment fragment_;
};

}  // namespace anywarp
