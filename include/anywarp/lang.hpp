#pragma once

// The kernel language.

#include "anywarp/lang/arithmetic.hpp"
#include "anywarp/lang/atomic.hpp"
#include "anywarp/lang/control.hpp"
#include "anywarp/lang/debug.hpp"
#include "anywarp/lang/element.hpp"
#include "anywarp/lang/fragment.hpp"
#include "anywarp/lang/math.hpp"
#include "anywarp/lang/memory.hpp"
#include "anywarp/lang/random.hpp"
#include "anywarp/lang/sample.hpp"
#include "anywarp/lang/special.hpp"
#include "anywarp/lang/thread.hpp"
#include "anywarp/lang/value.hpp"
#include "anywarp/lang/warp.hpp"
