#include "support/layouts.hpp"

#include <map>

namespace {

using aw::detail::RawView;

constexpr char junk_byte = 0x55;

void write_junk(aw::Stream& stream, const RawView& view) {
  aw::detail::write(stream, std::string(view.size() * view.width, junk_byte).data(), view.size(), view);
}

std::string read_view(aw::Stream& stream, const RawView& view) {
  std::string bytes(view.size() * view.width, '\0');
  aw::detail::read(stream, view, bytes.data(), view.size());
  return bytes;
}

/// At least so many bytes of random scalars. They are drawn once, since the tests are not optimised.
const std::string& pool_of(aw::DType type, std::size_t bytes) {
  static std::map<aw::DType, std::pair<std::string, std::mt19937_64>> pools;
  std::string& pool = pools[type].first;
  std::mt19937_64& bits = pools[type].second;
  aw::visit_dtype(type, [&]<class T>(T) {
    while (pool.size() < bytes) {
      const u64 word = bits();
      if constexpr (aw::Float<T>) {
        const auto value = static_cast<T>(static_cast<float>(word >> 40) * 0x1p-23F - 1);
        pool.append(reinterpret_cast<const char*>(&value), sizeof value);
      } else {
        pool.append(reinterpret_cast<const char*>(&word), sizeof word);
      }
    }
  });
  return pool;
}

}  // namespace

aw::Shape OpArguments::shape_of(std::size_t count) {
  std::vector<std::size_t> extents{count};
  for (const std::size_t factor : {7, 5, 3, 2}) {
    if (extents.size() == 3 || extents.back() % factor != 0) continue;
    extents.back() /= factor;
    extents.insert(extents.begin(), factor);
  }
  std::ranges::shuffle(extents, bits_);
  return aw::Shape(extents);
}

void OpArguments::randomise(const RawView& view) {
  const std::size_t first = choose(0, 999) * sizeof(u64);
  aw::detail::write(stream, pool_of(view.dtype, first + view.size() * view.width).data() + first, view.size(),
                    view);
}

OpArguments::Arranged OpArguments::arrange(RawView elements, bool may_repeat) {
  const ViewLayout layout =
      std::exchange(next_layout_, static_cast<ViewLayout>(choose(0, layout_names.size() - 1)));
  const aw::Shape shape = elements.shape;
  const std::size_t axis = choose(0, shape.rank() - 1);
  const auto allocate = [&](const aw::Shape& extents) {
    return aw::detail::allocate(stream, extents, elements.width, elements.dtype);
  };
  if (layout == ViewLayout::broadcast && may_repeat) {
    const RawView repeated = elements.slice(axis, 0, std::min<std::size_t>(shape[axis], 1)).broadcast(shape);
    if (form_ == Form::views) return {repeated, std::nullopt};
    elements = allocate(shape);
    aw::detail::copy(stream, repeated, elements);
  }
  if (form_ == Form::copies) return {elements, std::nullopt};

  std::vector<std::size_t> extents(shape.begin(), shape.end());
  RawView whole;
  RawView view;
  if (layout == ViewLayout::shifted) {
    whole = allocate(shape.size() + 2);
    view = whole.slice(0, 1, shape.size() + 1).reshape(shape);
  } else if (layout == ViewLayout::reversed) {
    whole = allocate(shape);
    view = whole.reverse(axis);
  } else if (layout == ViewLayout::transposed && shape.rank() > 1) {
    std::vector<std::size_t> axes = counting<std::size_t>(shape.rank());
    const std::size_t other = std::min(axis, shape.rank() - 2);
    std::swap(axes[other], axes.back());
    std::swap(extents[other], extents.back());
    whole = allocate(aw::Shape(extents));
    view = whole.permute(axes);
  } else {
    const std::size_t step = layout == ViewLayout::strided ? 2 : 3;
    extents[axis] = extents[axis] * step + 1;
    whole = allocate(aw::Shape(extents));
    view = whole.slice(axis, 1, extents[axis], step);
  }
  write_junk(stream, whole);
  aw::detail::copy(stream, elements, view);
  return {view, whole};
}

std::vector<std::string> OpArguments::results() {
  std::vector<std::string> all;
  for (const auto& [view, whole] : outputs_) {
    all.push_back(read_view(stream, view));
    if (!whole || whole->size() == view.size()) continue;
    write_junk(stream, view);
    const std::string bytes = read_view(stream, *whole);
    EXPECT_TRUE(bytes == std::string(bytes.size(), junk_byte)) << "it wrote beside output " << all.size();
  }
  return all;
}
