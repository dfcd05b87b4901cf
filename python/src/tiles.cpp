// Matrix parameters, tiles, accumulators and pipelines, on untyped values.

#include <nanobind/stl/array.h>

#include "binding.hpp"

namespace binding {
namespace {

using Several = BlockMatrix::Several;
using Sides = std::array<std::uint32_t, 2>;

aw::TileShape tile_shape(const Sides& sides) { return {sides[0], sides[1]}; }

MatrixIndex matrix_index(Node index, const Origin& where) { return {aw::Value<aw::Dynamic>(index), where}; }

/// The Python function takes the elements, the row and the column, and gives a node.
ElementFunction on_elements(const nb::callable& function) {
  return [&](const Pack& elements, const aw::Position& at) {
    return aw::Value<aw::Dynamic>(
        call_python<Node>(function, nodes_of(elements), at.row.node(), at.column.node()));
  };
}

void bind_block_matrix(nb::module_& module) {
  nb::class_<BlockMatrix>(module, "BlockMatrix")
      .def_static("accumulator",
                  [](const Sides& shape, Node initial, const Origin& where) {
                    return BlockMatrix::accumulator(tile_shape(shape), aw::Value<aw::Dynamic>(initial),
                                                    where);
                  })
      .def_prop_ro("shape",
                   [](const BlockMatrix& self) { return Sides{self.shape().rows, self.shape().columns}; })
      .def("transpose", &BlockMatrix::transpose)
      .def("add_product", &BlockMatrix::add_product)
      .def("map", [](const BlockMatrix& self, const Several& others, const nb::callable& function,
                     const Origin& where) { return self.map(others, on_elements(function), where); })
      .def("update", [](const BlockMatrix& self, const Several& others, const nb::callable& function,
                        const Origin& where) { self.update(others, on_elements(function), where); })
      .def(
          "for_each",
          [](const BlockMatrix& self, const Several& others, const nb::callable& visit, const Origin& where) {
            const auto erased = [&](const Pack& elements, const aw::Position& at) {
              call_python(visit, nodes_of(elements), at.row.node(), at.column.node());
            };
            self.for_each(others, erased, where);
          })
      .def("reduce_rows", [](const BlockMatrix& self, const nb::callable& combine, const Origin& where) {
        const auto erased = [&](const Pack& pair) {
          return aw::Value<aw::Dynamic>(call_python<Node>(combine, pair[0].node(), pair[1].node()));
        };
        return self.reduce_rows(erased, where);
      });
}

void bind_matrix_parameter(nb::module_& module) {
  nb::class_<RawMatrix>(module, "Matrix")
      .def_static("parameter", &RawMatrix::parameter)
      .def("extent", [](const RawMatrix& self, std::size_t axis) { return self.extent(axis).node(); })
      .def("at", [](const RawMatrix& self, Node matrix,
                    const Origin& where) { return self.at(matrix_index(matrix, where)); })
      .def("first_rows", [](const RawMatrix& self, Node count,
                            const Origin& where) { return self.first_rows(matrix_index(count, where)); })
      .def("load",
           [](const RawMatrix& self, Node row, Node column, const Origin& where) {
             return self.load(matrix_index(row, where), matrix_index(column, where)).node();
           })
      .def("store",
           [](const RawMatrix& self, Node row, Node column, Node value, const Origin& where) {
             self.store(matrix_index(row, where), matrix_index(column, where), aw::Value<aw::Dynamic>(value));
           })
      .def("tile",
           [](const RawMatrix& self, Node row, Node column, const Sides& shape, const Origin& where) {
             return self.tile(matrix_index(row, where), matrix_index(column, where), tile_shape(shape));
           })
      .def("gather",
           [](const RawMatrix& self, const nb::callable& row_of, Node column, const Sides& shape,
              const Origin& where) {
             const auto erased = [&](const aw::Value<std::int32_t>& i) {
               return matrix_index(call_python<Node>(row_of, i.node()), where);
             };
             return self.gather(erased, matrix_index(column, where), tile_shape(shape));
           })
      .def("store_tile", [](const RawMatrix& self, Node row, Node column, const Several& sources,
                            const nb::callable& epilogue, const Origin& where) {
        self.store(matrix_index(row, where), matrix_index(column, where), sources, on_elements(epilogue));
      });
}

}  // namespace

void bind_tiles(nb::module_& module) {
  bind_block_matrix(module);
  bind_matrix_parameter(module);
  nb::class_<PipelineTrace>(module, "PipelineTrace")
      .def("__init__",
           [](PipelineTrace* trace, Node begin, Node end, Node step, unsigned stages, const Origin& where) {
             new (trace) PipelineTrace(matrix_index(begin, where), matrix_index(end, where),
                                       matrix_index(step, where), stages);
           })
      .def_prop_ro("index", [](const PipelineTrace& self) { return self.index().node(); })
      .def("end_loads", &PipelineTrace::end_loads)
      .def("end", &PipelineTrace::end);
  module.def("preferred_tile", [](const aw::Device& device, DType type, bool tf32) {
    const WithoutGil released;  // The first call may compile a probe of the device.
    const aw::ProductTile tile = aw::preferred_tile(device, type, tf32);
    return std::array{tile.rows, tile.columns, tile.depth, tile.threads};
  });
}

}  // namespace binding
