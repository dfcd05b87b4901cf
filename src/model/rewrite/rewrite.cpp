#include "model/rewrite/rewrite.hpp"

#include "model/rewrite/editor.hpp"

namespace anywarp::model {
namespace {

void rewrite_graph(Program& program, Graph& graph, Runner& runner) {
  for (Operation& operation : graph.operations) {
    for (Graph& inner : operation.graphs) rewrite_graph(program, inner, runner);
  }
  const auto pass = [&](const auto& visit) { Editor(program, graph, runner).for_each(visit); };
  pass(recognise_activation);
  pass(recognise_norm);
  pass(recognise_group_norm);
  pass(recognise_swapped_axes);
  pass(recognise_true_mask);
  Editor editor(program, graph, runner);
  recognise_attentions(editor);
  pass(fuse_convolution);
  pass(fuse_linear);
}

}  // namespace

void rewrite(Program& program, Stream& stream) {
  Runner runner(program, stream, {});
  rewrite_graph(program, program.main, runner);
}

}  // namespace anywarp::model
