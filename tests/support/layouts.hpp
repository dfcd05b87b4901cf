#pragma once

#include "support/on_device.hpp"

/// How a view lies in its buffer.
enum class ViewLayout : u8 { shifted, strided, transposed, reversed, broadcast };
inline constexpr std::array layout_names{"shifted", "strided", "transposed", "reversed", "broadcast"};

/// Hands an op seeded arguments, and collects what it writes. Two with one seed hand out the same elements:
/// one in views of all layouts, and the other in their contiguous copies.
class OpArguments {
 public:
  enum class Form : u8 { views, copies };

  /// The first argument has the layout `first`, and the others random ones.
  OpArguments(aw::Stream& on, Form form, ViewLayout first, u64 seed)
      : stream(on), form_(form), next_layout_(first), bits_(seed) {}

  /// From `least` to `most`.
  std::size_t choose(std::size_t least, std::size_t most) { return least + bits_() % (most - least + 1); }
  /// A shape of `count` elements, with as many axes as its small factors allow, up to three.
  aw::Shape shape_of(std::size_t count);

  /// Contiguous random elements, from which to make an input. Floats lie in [-1, 1).
  template <class T>
  aw::View<T> values(const aw::Shape& shape) {
    const aw::View<T> view = aw::Array<T>(stream, shape);
    randomise(view.raw());
    return view;
  }

  /// The elements in the next layout. A broadcast repeats the first of them along an axis.
  template <class T>
  aw::View<const T> input(const aw::View<T>& elements) {
    return aw::View<const T>(arrange(elements.raw(), true).view);
  }
  template <class T>
  aw::View<const T> input(const aw::Shape& shape) {
    return input(values<T>(shape));
  }
  /// Likewise, but it is never a broadcast.
  template <class T>
  aw::View<T> distinct_input(const aw::View<T>& elements) {
    return aw::View<T>(arrange(elements.raw(), false).view);
  }

  /// It starts with random elements, so an op may also read it.
  template <class T>
  aw::View<T> output(const aw::Shape& shape) {
    return aw::View<T>(outputs_.emplace_back(arrange(values<T>(shape).raw(), false)).view);
  }
  /// Adds what an op returned to the outputs.
  template <class T>
  void keep(const aw::View<T>& result) {
    outputs_.push_back({result.raw(), std::nullopt});
  }

  /// The bytes of each output. Fails the test if an op wrote beside one.
  std::vector<std::string> results();

  aw::Stream& stream;

 private:
  struct Arranged {
    aw::detail::RawView view;
    /// The whole buffer, if the view leaves gaps in it. Those hold junk.
    std::optional<aw::detail::RawView> whole;
  };

  void randomise(const aw::detail::RawView& view);
  Arranged arrange(aw::detail::RawView elements, bool may_repeat);

  Form form_;
  ViewLayout next_layout_;
  std::mt19937_64 bits_;
  std::vector<Arranged> outputs_;
};
