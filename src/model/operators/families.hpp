#pragma once

#include "model/node.hpp"

// Each of these adds the operators of the file that has its name. docs/operators.md lists them.

namespace anywarp::model {

void add_activations(Operators& operators);
void add_attention(Operators& operators);
void add_conversions(Operators& operators);
void add_convolutions(Operators& operators);
void add_creation(Operators& operators);
void add_detection(Operators& operators);
void add_elementwise(Operators& operators);
void add_indexing(Operators& operators);
void add_losses(Operators& operators);
void add_norms(Operators& operators);
void add_pooling(Operators& operators);
void add_products(Operators& operators);
void add_quantisation(Operators& operators);
void add_random(Operators& operators);
void add_recurrent(Operators& operators);
void add_reductions(Operators& operators);
void add_sampling(Operators& operators);
void add_shapes(Operators& operators);
void add_signal(Operators& operators);

}  // namespace anywarp::model
