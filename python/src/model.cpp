#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string_view.h>

#include <anywarp/model.hpp>

#include "tensors.hpp"

namespace binding {
namespace {

aw::ModelOptions model_options(const std::string& precision, std::size_t graphs) {
  return {aw::precision_named(precision), graphs};
}

/// A file's names need not be UTF-8.
nb::str text_of(const std::string& name) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(name.data(), std::ssize(name), "replace"));
}

/// Each axis as its length, or else its name, or else None.
std::optional<nb::tuple> shape_of_port(const aw::ModelPort& port) {
  if (!port.shape) return std::nullopt;
  nb::list axes;
  for (const auto& [length, name] : *port.shape) {
    if (length) {
      axes.append(*length);
    } else {
      axes.append(name.empty() ? nb::none() : nb::object(text_of(name)));
    }
  }
  return nb::tuple(axes);
}

const TensorFunctions models([](Functions& module) {
  nb::class_<aw::ModelPort>(module, "ModelPort", "An input or an output, as the model declares it.")
      .def_prop_ro("name", [](const aw::ModelPort& port) { return text_of(port.name); })
      .def_ro("dtype", &aw::ModelPort::type)
      .def_prop_ro("shape", shape_of_port)
      .def("__repr__", [](const aw::ModelPort& port) { return text_of("<" + to_string(port) + ">"); });
  nb::class_<aw::ModelLayer>(module, "ModelLayer", "What a model runs, after folding and fusing its nodes.")
      .def_prop_ro("name", [](const aw::ModelLayer& layer) { return text_of(layer.name); })
      .def_ro("kind", &aw::ModelLayer::kind)
      .def("__repr__",
           [](const aw::ModelLayer& layer) { return text_of("<" + layer.name + ": " + layer.kind + ">"); });
  nb::class_<aw::Model>(module, "Model")
      .def("run", &aw::Model::operator(), on_stream())
      .def("inputs", &aw::Model::inputs, nb::rv_policy::copy)
      .def("outputs", &aw::Model::outputs, nb::rv_policy::copy)
      .def("layers", &aw::Model::layers)
      .def_static("operators", &aw::Model::operators);
  module.def("load_model",
             [](aw::Stream& stream, const std::filesystem::path& path, const std::string& precision,
                std::size_t graphs) { return aw::Model(stream, path, model_options(precision, graphs)); });
  module.def("parse_model", [](aw::Stream& stream, const nb::bytes& bytes, const std::string& precision,
                               std::size_t graphs) {
    return aw::Model::from_bytes(stream, {bytes.c_str(), bytes.size()}, model_options(precision, graphs));
  });
});

}  // namespace
}  // namespace binding
