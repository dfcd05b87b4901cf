#include "tiles/arrangement.hpp"

#include <numeric>

namespace anywarp::tiles {
namespace {

bool is_float8(DType type) { return is_float(type) && size_of(type) == 1; }

/// What an engine must know of a product.
struct ProductKind {
  DType left;
  DType right;
  bool tf32;
  u32 depth;

  bool is_plain_float() const { return right == DType::f32 && !tf32; }
};

class Arranger {
 public:
  Arranger(const Survey& survey, const Capabilities& device)
      : survey_(survey), device_(device), threads_(static_cast<u32>(survey.kernel.block.volume())) {
    for (const Id product : survey.products) {
      const auto& operands = survey.at(product).operands;
      const ir::Storage& right = survey.storage_of(operands[2]);
      const bool left_is_tile = survey.at(operands[1]).op == Op::tile;
      kinds_.push_back({left_is_tile ? survey.storage_of(operands[1]).element : right.element, right.element,
                        right.tf32, survey.shape_of(operands[2]).rows});
      wants_whole_rows_ |= !left_is_tile;
    }
    for (const Id accumulator : survey.accumulators) {
      const TileShape shape = survey.shape_of(accumulator);
      if (shape.rows > 1) common_.rows = std::gcd(common_.rows, shape.rows);
      if (shape.columns > 1) common_.columns = std::gcd(common_.columns, shape.columns);
      if (shape.rows * shape.columns > largest_.rows * largest_.columns) largest_ = shape;
    }
  }

  bool may_use_tensor_cores() const {
    const auto is_thin = [&](Id product) {
      const TileShape shape = survey_.shape_of(survey_.at(product).operands[0]);
      return shape.rows == 1 || shape.columns == 1;
    };
    return !kinds_.empty() && device_.warp_size > 1 && threads_ % device_.warp_size == 0 &&

           std::ranges::none_of(survey_.products, is_thin);
  }

  bool multiplies_plain_floats() const { return std::ranges::any_of(kinds_, &ProductKind::is_plain_float); }

  /// Every product of two floats is a double, so only the sums round, and less than they would in floats.
  std::optional<Arrangement> for_floats_as_doubles() const {
    constexpr u32 most_doubles = 80;
    const auto suits = [](const ProductKind& kind) { return kind.is_plain_float() && kind.depth % 8 == 0; };
    const bool fits = largest_.rows * largest_.columns <= most_doubles * threads_;
    if (!device_.matrices.widens_floats || !fits || !std::ranges::all_of(kinds_, suits)) return std::nullopt;
    return with_warps({.engine = Engine::mma, .rows = {1, 16, 2}, .columns = {1, 8, 2}, .widens = true});
  }

  std::optional<Arrangement> for_wgmma() const {
    const auto suits = [](const ProductKind& kind) {
      return kind.right != DType::f64 && kind.depth * size_of(kind.right) % 32 == 0;
    };
    // It transposes 16-bit operands alone, and its narrowest swizzle has 16 of them.
    const auto has_a_layout = [&](const std::pair<const u32, Load>& tile) {
      const ir::Storage& storage = survey_.kernel.storages[tile.first];
      return !tile.second.k_counts_rows || !tile.second.k_counts_columns || size_of(storage.element) == 2;
    };
    const u32 warps = threads_ / 32;
    const bool fits = threads_ % 128 == 0 && common_.rows % (16 * warps) == 0 && common_.columns % 16 == 0;
    if (!fits || !std::ranges::all_of(kinds_, suits) || !std::ranges::all_of(survey_.loads, has_a_layout))
      return std::nullopt;
    return Arrangement{Engine::wgmma, {warps, 16, 2}, {1, 8, 2}};
  }

  std::optional<Arrangement> for_mma() const {
    const Arrangement arrangement{Engine::mma, {1, 16, 2}, {1, 8, 2}};
    const auto suits = [&](const ProductKind& kind) {
      const DType type = arrangement.staged_type(kind.right);
      return device_.matrices.has(type) && kind.depth % (type == DType::f64 ? 16 : 32 / size_of(type)) == 0;
    };
    if (device_.matrices.ptx_architecture == 0 || !std::ranges::all_of(kinds_, suits)) return std::nullopt;
    return with_warps(arrangement);
  }

  /// Of the largest fragments that serve.
  std::optional<Arrangement> for_cooperative_matrices() const {
    std::optional<Arrangement> best;
    for (const CooperativeShape& shape : device_.matrices.cooperative_shapes()) {
      const u32 each = shape.m * shape.n / device_.warp_size;
      if (each * device_.warp_size != u32{shape.m} * shape.n || (best && each <= best->fragment_share()))
        continue;
      Arrangement arrangement{Engine::cooperative, {1, shape.m, each}, {1, shape.n, each}, each};
      const auto add_product = [&](const ProductKind& kind) {
        const std::optional<CooperativeShape> product = cooperative_product(shape, kind);
        if (product) arrangement.products.push_back(*product);
        return product.has_value();
      };
      if (!std::ranges::all_of(kinds_, add_product)) continue;
      const auto was_tried = [](const CooperativeShape& product) {
        return product.m == 16 && product.n == 16 && product.k == 16 && size_of(product.operand) == 2;
      };
      if (survey_.kernel.buffers.mma_order && std::ranges::all_of(arrangement.products, was_tried))
        std::tie(arrangement.rows.own_of_fragment, arrangement.columns.own_of_fragment, arrangement.period) =
            std::tuple(2, 4, 1);
      if (auto found = with_warps(arrangement)) best = std::move(found);
    }
    return best;
  }

  /// As many threads as divide the accumulators. Any others repeat their work.
  Arrangement for_threads() const {
    Arrangement arrangement;
    for (u32 sharers = threads_; !share(arrangement, sharers); --sharers) {
    }
    return arrangement;
  }

 private:
  /// The deepest with the fragments and the accumulator of `like`.
  std::optional<CooperativeShape> cooperative_product(const CooperativeShape& like,
                                                      const ProductKind& kind) const {
    // Fragments start at multiples of 16 bytes, so bytes must lie along K.
    const bool has_one_k = std::ranges::none_of(survey_.loads, [](const auto& tile) {
      return tile.second.k_counts_rows && tile.second.k_counts_columns;
    });
    const bool are_unmixed =
        std::ranges::all_of(kinds_, [](const auto& each) { return each.left == each.right; });
    for (const DType type : {kind.right, is_float8(kind.right) ? DType::f16 : kind.right}) {
      if (size_of(type) == 1 && !(has_one_k && are_unmixed)) continue;
      std::optional<CooperativeShape> deepest;
      for (const CooperativeShape& shape : device_.matrices.cooperative_shapes()) {
        const bool matches = shape.m == like.m && shape.n == like.n && shape.accumulator == like.accumulator;
        const bool divides = kind.depth % shape.k == 0 && shape.k * size_of(type) % 16 == 0;
        if (matches && shape.operand == type && divides && (!deepest || shape.k > deepest->k))
          deepest = shape;
      }
      if (deepest) return deepest;
    }
    return std::nullopt;
  }

  std::optional<Arrangement> with_warps(Arrangement arrangement) const {
    return share(arrangement, threads_ / device_.warp_size) ? std::optional(arrangement) : std::nullopt;
  }

  /// Lays `sharers` out so that they read the fewest operands. False if no layout divides the accumulators.
  bool share(Arrangement& arrangement, u32 sharers) const {
    const bool keeps_rows = arrangement.has_mma_order() && (wants_whole_rows_ || survey_.reduces_rows);
    std::optional<u32> least;
    for (u32 down = 1; down <= sharers; ++down) {
      const u32 across = sharers / down;
      const bool divides = common_.rows % (down * arrangement.rows.fragment) == 0 &&
                           common_.columns % (across * arrangement.columns.fragment) == 0;
      if (down * across != sharers || !divides) continue;
      const bool is_wanted = down == survey_.kernel.tiles.down || (keeps_rows && across == 1);
      const u32 cost = is_wanted ? 0 : ceil_div(largest_.rows, down) + ceil_div(largest_.columns, across);
      if (least && cost >= *least) continue;
      std::tie(least, arrangement.rows.sharers, arrangement.columns.sharers) = std::tuple(cost, down, across);
    }
    return least.has_value();
  }

  const Survey& survey_;
  const Capabilities& device_;
  u32 threads_;
  std::vector<ProductKind> kinds_;
  /// Whether an accumulator is an operand, which it can be in place if each warp has whole rows.
  bool wants_whole_rows_ = false;
  /// The greatest common divisors of the accumulators' sides, apart from those of 1.
  TileShape common_;
  TileShape largest_{1, 1};
};

}  // namespace

std::vector<Slot> Arrangement::slots(TileShape shape) const {
  std::vector<Slot> all;
  for (u32 row = 0; row < own_lines(rows, shape.rows); ++row) {
    for (u32 column = row % period; column < own_lines(columns, shape.columns); column += period)
      all.push_back({row, column});
  }
  return all;
}

u32 Arrangement::place(TileShape shape, Slot slot) const {
  const u32 row = shape.rows == 1 ? slot.row % period : slot.row;
  return row * (own_lines(columns, shape.columns) / period) + (shape.columns == 1 ? 0 : slot.column / period);
}

DType Arrangement::staged_type(DType operand) const {
  if (engine == Engine::threads) return operand == DType::i8 ? DType::i32 : detail::at_least_float32(operand);
  const bool is_native =
      engine == Engine::wgmma || std::ranges::count(products, operand, &CooperativeShape::operand) != 0;
  return is_float8(operand) && !is_native ? DType::f16 : operand;  // Every FP8 number is a half too.
}

Arrangement arrange(const Survey& survey, const Capabilities& device, Engine fastest) {
  const Arranger arranger(survey, device);
  std::optional<Arrangement> found;
  if (arranger.may_use_tensor_cores() && arranger.multiplies_plain_floats()) {
    if (fastest == Engine::wgmma) found = arranger.for_floats_as_doubles();
  } else if (arranger.may_use_tensor_cores()) {
    if (fastest == Engine::wgmma) found = arranger.for_wgmma();
    if (!found && fastest <= Engine::mma) found = arranger.for_mma();
    if (!found && fastest <= Engine::cooperative) found = arranger.for_cooperative_matrices();
  }
  return found ? *found : arranger.for_threads();
}

}  // namespace anywarp::tiles
