#pragma once

#include "program.hpp"

namespace programs {

/// The time of each launch in a burst of tiny ones, whose kernel is compiled already.
double seconds_of_tiny_launch(aw::Stream& stream);

/// Times the first launch of each of `count` simple kernels, which all differ, up to the end of its work.
std::vector<double> seconds_of_first_launches(aw::Stream& stream, int count);

}  // namespace programs
