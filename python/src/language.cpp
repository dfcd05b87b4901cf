// The kernel language on untyped values.

#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>

#include <set>

#include "binding.hpp"

namespace binding {
namespace {

using Nodes = std::vector<Node>;
using Any = aw::Value<aw::Dynamic>;
using AxisPairs = std::vector<std::pair<Node, Node>>;
using Pairwise = nb::callable;

Pack pack_of(const Nodes& nodes) { return {nodes.begin(), nodes.end()}; }

/// A position in an array, with the index and the length along each axis.
struct Indices {
  Indices(Node position, const AxisPairs& given, const Origin& where) : subscript(Any(position), where) {
    for (const auto& [index, length] : given) axes.push_back({index, length});
    subscript.axes = axes;
  }

  std::vector<AxisIndex> axes;
  Subscript subscript;
};

Combine combine_by(const Pairwise& op) {
  return [&](const Pack& left, const Pack& right) {
    return pack_of(call_python<Nodes>(op, nodes_of(left), nodes_of(right)));
  };
}

/// A kernel is traced inside a launch, which lends it the function. So it holds no Python object itself.
thread_local const nb::callable* launched_body = nullptr;

/// A number's bits, or a view with whether it is written and whether it is a matrix.
using GivenArgument = std::variant<std::uint64_t, std::tuple<RawView, bool, bool>>;

struct Kernel {
  Kernel(const Extent& block, const std::string& name, bool fuse_multiply_add, bool bounds_checks)
      : state(make_kernel({.block = {block[0], block[1], block[2]},
                           .name = name,
                           .fuse_multiply_add = fuse_multiply_add,
                           .bounds_checks = bounds_checks},
                          [] {
                            const WithGil held;
                            call_python(*launched_body);
                          })) {}

  void launch(Queue& queue, const nb::callable& body, const Extent& size, bool is_in_threads,
              const std::vector<GivenArgument>& given) const {
    std::vector<KernelArgument> arguments;
    arguments.reserve(given.size());
    for (const GivenArgument& argument : given) {
      if (argument.index() == 0) {
        arguments.push_back({.bits = std::get<0>(argument)});
      } else {
        const auto& [view, writable, is_matrix] = std::get<1>(argument);
        arguments.push_back({.view = &view, .writable = writable, .is_matrix = is_matrix});
      }
    }
    launched_body = &body;
    aw::Grid grid;
    (is_in_threads ? grid.threads : grid.blocks) = {size[0], size[1], size[2]};
    run(queue, [&](aw::Stream& stream) { aw::detail::launch(state.get(), stream, grid, arguments); });
  }

  std::shared_ptr<KernelState> state;
};

void bind_random(nb::module_& module) {
  nb::class_<aw::Random>(module, "Random")
      .def("__init__", [](aw::Random* random, Node seed,
                          Node sequence) { new (random) aw::Random(Any(seed), Any(sequence)); })
      .def("draw", [](aw::Random& random, bool normal, DType type) {
        return nodes_of((normal ? normal_numbers : uniform_numbers)(random.bits(), type));
      });
}

void bind_control(nb::module_& module) {
  nb::class_<Origin>(module, "Origin")
      .def("__init__", [](Origin* origin, const nb::bytes& file, std::uint32_t line) {
        static auto& files = *new std::set<std::string>;
        new (origin) Origin(files.emplace(file.c_str()).first->c_str(), line);
      });
  module.def("declare_variable", declare_variable);
  module.def("read_variable", read_variable);
  module.def("assign_variable", assign_variable);
  module.def("begin_if", [](Node condition, const Origin& where) { begin_if({Any(condition), where}); });
  module.def("end_if", end_if);
  module.def("begin_else", begin_else);
  module.def("begin_loop", [](const Origin& where) { begin_loop({}, where); });
  module.def("end_loop", end_loop);
  module.def("break_loop", aw::break_loop);
  module.def("continue_loop", aw::continue_loop);
  module.def("stop", aw::stop);
  module.def("check", [](Node condition, const std::string& message, const Origin& where) {
    aw::check({Any(condition), where}, message);
  });
  module.def("printf",
             [](const std::string& format, const Nodes& values) { print(format, pack_of(values)); });
}

void bind_threads(nb::module_& module) {
  nb::enum_<aw::Axis>(module, "Axis").value("x", aw::Axis::x).value("y", aw::Axis::y).value("z", aw::Axis::z);
  module.def("thread_id", [](aw::Axis axis) { return aw::thread_id(axis).node(); });
  module.def("block_id", [](aw::Axis axis) { return aw::block_id(axis).node(); });
  module.def("block_count", [](aw::Axis axis) { return aw::block_count(axis).node(); });
  module.def("global_id", [](aw::Axis axis) { return aw::global_id(axis).node(); });
  module.def("grid_size", [](aw::Axis axis) { return aw::grid_size(axis).node(); });
  module.def("lane_id", [] { return aw::lane_id().node(); });
  module.def("block_size", aw::block_size);
  module.def("warp_size", aw::warp_size);
  module.def("sync_block", aw::sync_block);
  module.def("shuffle", [](const Nodes& item, Node lane) {
    return nodes_of(aw::detail::shuffle(pack_of(item), Any(lane)));
  });
  module.def("ballot", [](Node vote) { return aw::ballot(Any(vote)).node(); });
  module.def("warp_reduce", [](const Nodes& item, const Pairwise& op) {
    return nodes_of(aw::detail::warp_reduce(pack_of(item), combine_by(op)));
  });
  module.def("block_reduce", [](const Nodes& item, const Pairwise& op) {
    return nodes_of(aw::detail::block_reduce(single_item(pack_of(item)), combine_by(op)));
  });
  module.def("block_scan", [](const Nodes& item, const Pairwise& op, const Nodes& identity) {
    return nodes_of(aw::detail::block_scan(single_item(pack_of(item)), combine_by(op),
                                           identity.empty() ? std::nullopt : std::optional(pack_of(identity)))
                        .items[0]);
  });
}

void bind_regions(nb::module_& module) {
  const auto fields_of = [](const Types& types) {
    std::vector<Field> fields;
    for (const DType type : types)
      fields.push_back({type, static_cast<std::uint32_t>(fields.size() * size_of(type))});
    return fields;
  };
  nb::class_<Region>(module, "Region")
      .def_static("parameter",
                  [=](const Types& types, bool writable, bool is_dense) {
                    // The positions in a strided array count scalars, since an element may start at any.
                    const std::size_t step = (is_dense ? types.size() : 1) * size_of(types.at(0));
                    return Region::parameter(fields_of(types), step, writable);
                  })
      .def_static("array",
                  [=](bool shared, const Types& types, std::size_t count) {
                    return Region::array(shared ? Space::shared : Space::local, fields_of(types), count);
                  })
      .def("load",
           [](const Region& region, Node index, const AxisPairs& axes, const Origin& where) {
             return nodes_of(region.load(Indices(index, axes, where).subscript));
           })
      .def("store",
           [](const Region& region, Node index, const AxisPairs& axes, const Nodes& element,
              const Origin& where) { region.store(Indices(index, axes, where).subscript, pack_of(element)); })
      .def("atomic", [](const Region& region, Op op, Node index, const AxisPairs& axes, const Nodes& operands,
                        const Origin& where) {
        const Place place = region.place(Indices(index, axes, where).subscript);
        return operands.size() == 2 ? atomic(op, place, {operands[0], operands[1]}, {})
                                    : atomic(op, place, {operands.at(0)}, {});
      });
}

}  // namespace

void bind_language(nb::module_& module) {
  for (const auto bind : {bind_arithmetic, bind_random, bind_control, bind_threads, bind_regions})
    bind(module);
  module.def("declare_parameter", declare_parameter);
  module.def("bind_argument", bind_argument);
  nb::class_<Function>(module, "Function")
      .def(nb::init<>())
      .def("with_arguments", [](Function function, const std::vector<std::uint64_t>& bits) {
        for (std::size_t i = 0; i < bits.size(); ++i) function.arguments.at(i) = bits[i];
        return function;
      });
  module.def("trace", [](const Types& inputs, const nb::callable& body) {
    return trace_function(
        inputs, [&](const Pack& scalars) { return pack_of(call_python<Nodes>(body, nodes_of(scalars))); });
  });
  nb::class_<Kernel>(module, "Kernel")
      .def(nb::init<const Extent&, const std::string&, bool, bool>())
      .def("launch", &Kernel::launch);
}

}  // namespace binding
