#pragma once

// The whole library, apart from interop/ and io/.

#include "anywarp/array.hpp"
#include "anywarp/collectives.hpp"
#include "anywarp/device.hpp"
#include "anywarp/error.hpp"
#include "anywarp/kernel.hpp"
#include "anywarp/lang.hpp"
#include "anywarp/native_kernel.hpp"
#include "anywarp/reduce.hpp"
#include "anywarp/scan.hpp"
#include "anywarp/sort.hpp"
#include "anywarp/stream.hpp"
#include "anywarp/transfer.hpp"
#include "anywarp/transform.hpp"
#include "anywarp/view.hpp"
