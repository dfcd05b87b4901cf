#include "runtime/layer_scope.hpp"

#include <utility>

namespace anywarp::runtime {
namespace {

thread_local const char* current_layer = nullptr;

}  // namespace

LayerScope::LayerScope(const char* name) : outer_(std::exchange(current_layer, name)) {}

LayerScope::~LayerScope() { current_layer = outer_; }

const char* LayerScope::current() { return current_layer; }

}  // namespace anywarp::runtime
