#include "model/operators/families.hpp"

namespace anywarp::model {

void add_standard_operators(Operators& operators) {
  for (const auto add :
       {add_activations, add_attention, add_conversions, add_convolutions, add_creation, add_detection,
        add_elementwise, add_indexing, add_losses, add_norms, add_pooling, add_products, add_quantisation,
        add_random, add_recurrent, add_reductions, add_sampling, add_shapes, add_signal})
    add(operators);
}

}  // namespace anywarp::model
