#pragma once

#include "anywarp/tensor/linalg.hpp"

// Polynomials as vectors of coefficients, with the highest power first. Each function does what NumPy's of
// its name does, unless its comment says otherwise.

namespace anywarp::np {

Tensor polyval(const Tensor& p, const TensorArg& x);
Tensor polyadd(const Tensor& a, const Tensor& b);
Tensor polysub(const Tensor& a, const Tensor& b);
Tensor polyder(const Tensor& p, std::size_t order = 1);
/// The constants of integration are 0.
Tensor polyint(const Tensor& p, std::size_t order = 1);

// These two wait, and call LAPACK on the host as `linalg` does.

/// The coefficients are the result's `x`. Each residual is multiplied by its weight.
linalg::LstsqResult polyfit(const Tensor& x, const Tensor& y, std::size_t degree,
                            const std::optional<Tensor>& weights = {}, std::optional<double> rcond = {});
/// They are complex, even where all are real.
Tensor roots(const Tensor& p);

}  // namespace anywarp::np
