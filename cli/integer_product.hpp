#pragma once

#include <anywarp/io/npy.hpp>
#include <anywarp/stream.hpp>

namespace cli {

/// The exact matrix product of two arrays of integers or booleans, whose shapes are as `gemm` takes them.
/// It is boolean if both are, as in NumPy. Otherwise it is int64 if either is signed, and else uint64.
/// Throws if an element does not fit that type.
anywarp::io::NpyArray multiply_integers(anywarp::Stream& stream, anywarp::io::NpyArray a,
                                        anywarp::io::NpyArray b, const anywarp::Shape& shape);

}  // namespace cli
