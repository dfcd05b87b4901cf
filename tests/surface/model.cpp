// The calls of models, as host.cpp has those of the ops.

#include <anywarp/anywarp.hpp>
#include <anywarp/model.hpp>

#include "surface.hpp"

namespace surface {

void of_models(aw::Stream& s, const aw::Tensor& x) {
  using enum aw::Precision;
  const aw::Model model(s, "model.onnx", {.precision = f16, .graphs = 1});
  all_are<aw::Model>(aw::Model(s, "model.onnx"), aw::Model::from_bytes(s, "", {}));
  all_are<aw::NamedTensors>(model(s, {{"x", x}}));
  all_are<std::vector<aw::ModelPort>>(model.inputs(), model.outputs());
  all_are<std::vector<std::string>>(aw::Model::operators());
  const aw::ModelPort port{.name = "x", .type = aw::DType::f32, .shape = {{{.length = 1, .name = "n"}}}};
  const aw::ModelLayer layer = model.layers()[0];
  all_are<std::string>(to_string(port), layer.name, layer.kind);
  all_are<aw::Precision>(own, f16, bf16, fp8, int8, aw::precision_named(name_of(own)));
}

}  // namespace surface
