// Products by mma.sync, on NVIDIA's cards since Turing. One step takes 32 bytes of K, or 16 doubles.

#include <fmt/format.h>

#include "ir/inline_ptx.hpp"
#include "tiles/engines/engine.hpp"
#include "tiles/ptx.hpp"

namespace anywarp::tiles {
namespace {

void mma(std::string_view shape, DType operands, std::span<const Node> sums, const Pack& left,
         const Pack& right) {
  const std::string_view sum = operands == DType::i8 ? "s32" : operands == DType::f64 ? "f64" : "f32";
  Pack inputs = left;
  for (const Any& word : right) inputs.push_back(word);
  ptx::emit(fmt::format("mma.sync.aligned.{0}.row.col.{1}.{2}.{2}.{1} {3}, {4}, {5}, {3};", shape, sum,
                        ptx::type_name(operands), ptx::registers(0, sums.size()),
                        ptx::registers(sums.size(), left.size()),
                        ptx::registers(sums.size() + left.size(), right.size())),
            ir::ptx_flag::reads_its_variables, sums, inputs);
}

/// The index of an element in row `row + later_rows` of an operand.
Value<u32> index_of(const StagedTile& operand, const Value<u32>& row, u32 later_rows, const Value<u32>& k,
                    u32 later_k) {
  return operand.first + (operand.layout.column_major ? operand.layout.index(k, row + later_rows, later_k)
                                                      : operand.layout.index(row, k + later_k, later_rows));
}

/// Some eights of an operand's rows. A lane gets row `lane / 4` of each.
struct Eights {
  const StagedTile& operand;
  Value<u32> first_row;
  u32 later_rows;
  u32 count;
  u32 k;

  /// For each eight, a word from the first 16 bytes of K. Then for each a word from the second 16.
  Pack words() const {
    const u32 vector = 16 / operand.layout.width();
    return !operand.layout.column_major || vector == 8 ? load_matrices(vector) : load_elements(vector);
  }

  /// Four doubles of each eight, in the same order. The order within K is free: a lane takes four neighbours,
  /// which puts eight lanes' vectors into different banks.
  Pack doubles() const {
    const u32 together = operand.layout.column_major ? 1 : 2;
    Pack loaded(std::size_t{4} * count);
    for (u32 i = 0; i < 4 * count; i += together) {
      const Value<u32> index =
          index_of(operand, first_row + lane_id() / 4, later_rows + i / 4 * 8, lane_id() % 4 * 4, k + i % 4);
      const Pack run = operand.memory.load_vector(index, together);
      for (u32 j = 0; j < together; ++j) loaded[(i % 4 + j) * count + i / 4] = run[j];
    }
    return loaded;
  }

 private:
  Pack load_matrices(u32 vector) const {
    const bool transposes = operand.layout.column_major;
    const Value<u32> line = lane_id() % 8;
    const Value<u32> row = first_row + lane_id() / 8 % count * 8;
    const Value<u32> half = lane_id() / 8 / count % 2 * vector;
    const Value<u32> index = transposes ? index_of(operand, row, later_rows, half + line, k)
                                        : index_of(operand, row + line, later_rows, half, k);
    return ptx::ldmatrix(operand.memory.address(index), 2 * count, transposes);
  }

  Pack load_elements(u32 vector) const {
    Pack elements;
    for (u32 word = 0; word < 2 * count; ++word) {
      for (u32 i = 0; i < vector / 4; ++i) {
        elements.push_back(
            operand.memory.load(index_of(operand, first_row + lane_id() / 4, later_rows + word % count * 8,
                                         lane_id() % 4 * (vector / 4), k + word / count * vector + i)));
      }
    }
    return lang::pack_words(elements, operand.layout.type);
  }
};

class MmaEngine : public PtxEngine {
 public:
  using PtxEngine::PtxEngine;

 protected:
  void accumulate(const TileProduct& product) override {
    const DType type = product.right.layout.type;
    const bool of_doubles = type == DType::f64;
    const u32 across = arrangement.columns.fragments(product.sum.shape.columns);
    for (u32 k = 0; k < product.depth(); k += of_doubles ? 16 : 32 / size_of(type)) {
      std::vector<Pack> left;
      for (u32 i = 0; i < arrangement.rows.fragments(product.sum.shape.rows); ++i) {
        left.push_back(product.left
                           ? load({*product.left, first_row(0), i * arrangement.rows.least_extent(), 2, k})
                           : operand_words(*product.left_registers, i, k, type));
      }
      const u32 together = across % 2 == 0 && !of_doubles ? 2 : 1;
      for (u32 j = 0; j < across; j += together) {
        const Pack loaded = load({product.right, first_column(product.sum.shape), 8 * j, together, k});
        for (u32 i = 0; i < left.size() * together; ++i) {
          const u32 which = i % together;
          const Pack right = together == 1 ? loaded : Pack{loaded[which], loaded[2 + which]};
          multiply_fragments(type, product.sum.fragment(i / together, j + which), left[i / together], right);
        }
      }
    }
  }

 private:
  Pack load(const Eights& rows) const {
    const DType type = rows.operand.layout.type;
    if (type != DType::f32) return type == DType::f64 ? rows.doubles() : rows.words();
    if (rows.operand.layout.is_rounded_to_tf32) return rows.words();
    Pack converted;
    for (const Any& word : rows.words()) {
      const Value<float> element = bit_cast<float>(word);
      converted.push_back(arrangement.widens ? Any(cast<double>(element)) : Any(ptx::round_to_tf32(element)));
    }
    return converted;
  }

  /// Older cards take a step in several smaller instructions.
  void multiply_fragments(DType type, std::span<const Node, 4> sums, const Pack& left,
                          const Pack& right) const {
    const unsigned architecture = plan.device.matrices.ptx_architecture;
    if (arrangement.widens) return mma("m16n8k8", DType::f64, sums, left, right);
    if (architecture >= (type == DType::f64 ? 90 : 80))
      return mma(fmt::format("m16n8k{}", type == DType::f64 ? 16 : 32 / size_of(type)), type, sums, left,
                 right);
    for (std::size_t step = 0; step < right.size(); ++step) {
      if (type == DType::f16) {
        mma("m16n8k8", type, sums, {left[2 * step], left[2 * step + 1]}, {right[step]});
        continue;
      }
      for (const std::size_t half : {0, 1}) {
        mma(type == DType::f64 ? "m8n8k4" : "m8n8k16", type, sums.subspan(2 * half, 2),
            {left[2 * step + half]}, {right[step]});
      }
    }
  }
};

}  // namespace

std::unique_ptr<ProductEngine> make_mma_engine(const Plan& plan) { return std::make_unique<MmaEngine>(plan); }

}  // namespace anywarp::tiles
