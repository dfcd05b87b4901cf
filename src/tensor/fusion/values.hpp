#pragma once

#include <map>

#include "tensor/fusion/walk.hpp"

namespace anywarp::tensor {

/// A group's terms and stores, inside its kernel. A term is traced once for all points that agree on the axes
/// along which it changes.
class Values {
 public:
  /// It declares its parameters, so make it outside all branches and loops.
  Values(const Group& group, const Stages& stages, const Schedule& schedule, std::span<const SlotFacts> slots,
         Arguments& arguments);

  const Pack& at(u32 term, const Point& point);
  /// For a total.
  void define(u32 term, const Point& point, const Pack& value);
  /// Traces all the loads that these terms need, so that they are under way together.
  void load_for(std::span<const u32> terms, std::span<const Point> points);
  /// Computes all values before it stores any, since a store may be to where another point's load is from.
  void store(std::span<const u32> stores, std::span<const Point> points);

  /// Forgets afterwards what `body` computed, which is out of scope there.
  template <class Body>
  void scoped(Body body) {
    const std::size_t before = order_.size();
    body();
    for (; order_.size() > before; order_.pop_back()) known_.erase(order_.back());
  }

 private:
  /// An affine function of the coordinates. For memory it counts scalars from the start of the region.
  struct Address {
    Any origin{};
    const Pack* strides = nullptr;
    std::optional<detail::Region> memory{};
    /// The elements that one access takes from a point in a vector, and whether an element is aligned as a
    /// whole.
    i64 run = 1;
    bool is_aligned = false;
  };
  using Key = std::vector<i64>;
  using Known = std::map<Key, Pack>;

  const Pack& strides_for(const Affine& at, i64 unit, DType type);
  Address address_of(const Footprint& access, u32 slot, bool writes);
  Address position_of(const Term& term);
  Any evaluate(const Address& address, const Point& point) const;
  Key key_of(u32 term, const Point& point) const;
  Pack compute(u32 id, const Point& point);
  Pack load(u32 id, const Point& point);
  /// The scalars of one access, or none if the first point of its vector has them.
  Pack scalars_to_store(u32 id, const Point& point);
  void write(u32 id, const Point& point, const Pack& scalars);

  const Group& group_;
  const Stages& stages_;
  const Schedule& schedule_;
  std::span<const SlotFacts> slots_;
  Arguments& arguments_;
  /// Where threads take vectors.
  std::size_t vector_axis_ = 0;
  i64 vector_run_ = 1;
  std::map<std::pair<std::array<i64, max_axes>, DType>, Pack> strides_;
  std::map<std::tuple<u32, i64, i64, DType>, detail::Region> regions_;
  std::vector<Address> of_terms_;
  std::vector<Address> of_stores_;
  Known known_;
  std::vector<Known::iterator> order_;
};

}  // namespace anywarp::tensor
