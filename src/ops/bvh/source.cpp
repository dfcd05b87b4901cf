#include "ops/bvh/source.hpp"

#include "ops/common/arguments.hpp"

namespace anywarp::ops::bvh {
namespace {

template <std::size_t N>
std::array<Vec3<F32>, N> nans_unless(const Value<bool>& is_sound, std::array<Vec3<F32>, N> corners) {
  const F32 nan = std::numeric_limits<float>::quiet_NaN();
  for (Vec3<F32>& corner : corners) corner = select(is_sound, corner, Vec3{nan, nan, nan});
  return corners;
}

/// A triangle's corners, which are NaNs if no query may find it.
std::array<Vec3<F32>, 3> checked_corners(const Value<u64>& i, In<Point> vertices, In<Triangle> triangles) {
  const auto numbers = triangles[i];
  const auto is_in_range = max(max(numbers[0], numbers[1]), numbers[2]) < vertices.size();
  check(is_in_range, "a triangle's vertex is out of range");
  StructVar<std::array<Point, 3>> loaded(
      {Vec3<F32>{0.0F, 0.0F, 0.0F}, {0.0F, 0.0F, 0.0F}, {0.0F, 0.0F, 0.0F}});
  when(is_in_range, [&] { loaded.set({vertices[numbers[0]], vertices[numbers[1]], vertices[numbers[2]]}); });
  const auto [a, b, c] = loaded.get();
  const Vec3<F32> normal = cross(b - a, c - a);
  const auto has_area = normal.x != 0 || normal.y != 0 || normal.z != 0;
  return nans_unless(is_finite(a) && is_finite(b) && is_finite(c) && has_area, std::array{a, b, c});
}

/// A box's two ends, which are NaNs if no query may find it.
std::array<Vec3<F32>, 2> checked_corners(const Value<u64>& i, In<Box<float>> boxes) {
  const auto [low, high] = boxes[i];
  return nans_unless(is_finite(low) && is_finite(high) && is_at_most(low, high), std::array{low, high});
}

template <std::size_t N>
Vec3<F32> centre_of(const std::array<Vec3<F32>, N>& corners) {
  return lesser(lesser(corners[0], corners[1]), corners[N - 1]) * 0.5F +
         greater(greater(corners[0], corners[1]), corners[N - 1]) * 0.5F;
}

/// Stores each thread's row, as far as there are rows. They go through shared memory, since straight from the
/// threads every word would be a transaction of its own, which takes a GPU three times as long.
void store_rows(const Out<float>& rows, const Pack& own) {
  const auto width = static_cast<u32>(own.size());
  const Shared<float> staged(std::size_t{width} * block_size());
  for (u32 k = 0; k < width; ++k) staged[thread_id() * width + k] = own[k];
  sync_block();
  const U32 first = block_id() * (width * block_size());
  for (u32 k = 0; k < width; ++k) {
    const U32 place = thread_id() + k * block_size();
    when(first + place < cast<u32>(rows.size()), [&] { rows[first + place] = staged[place]; });
  }
}

template <class... Given>
void copy_kernel(U32 count, Out<float> coordinates, Out<float> centres, In<Given>... given) {
  const auto corners = checked_corners(min(global_id(), count - 1), given...);
  store_rows(coordinates, detail::pack(corners));
  store_rows(centres, detail::pack(centre_of(corners)));
}

template <class... Given>
void copy_primitives(const Call& call, const detail::RawBvh& tree, const View<float>& centres,
                     const View<const Given>&... given) {
  call.moves(tree.coordinates.raw(), tree.nodes.raw(), given.raw()...);
  if (tree.count == 0) return;
  launch(call, each_element(call, "bvh_copy", tree.count), copy_kernel<Given...>, for_kernel(tree.count),
         for_kernel(tree.coordinates), for_kernel(centres), for_kernel(contiguous(call, given))...);
}

}  // namespace

std::size_t Source::count(const Call& call) const {
  if (kind == Kind::boxes) return require_sequence(call, "the boxes", {boxes.raw()});
  require_sequence(call, "the vertices", {vertices.raw()});
  return require_sequence(call, "the triangles", {triangles.raw()});
}

View<const Point> Source::copy(const Call& call, const detail::RawBvh& tree, bool with_centres) const {
  const View<float> centres = scratch<float>(call, {with_centres ? tree.count : 0, 3});
  kind == Kind::boxes ? copy_primitives(call, tree, centres, boxes)
                      : copy_primitives(call, tree, centres, vertices, triangles);
  return centres.rows_as<Point>();
}

}  // namespace anywarp::ops::bvh
