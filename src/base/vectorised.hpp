#pragma once

// Gives a hot function a second body for processors with AVX2 and FMA. It must not throw, since GCC ends the
// program then. ThreadSanitizer cannot start a program that chooses between bodies.
#if defined(__x86_64__) && defined(__GNUC__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define ANYWARP_VECTORISED [[gnu::target_clones("arch=x86-64-v3", "default")]]
// Likewise, with a third body for AVX-512, which has twice the registers and compares unsigned integers.
#define ANYWARP_WIDELY_VECTORISED [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define ANYWARP_VECTORISED
#define ANYWARP_WIDELY_VECTORISED
#endif

// Before a loop in which no round reads what another writes.
#ifdef __clang__
#define ANYWARP_INDEPENDENT_ROUNDS
#else
#define ANYWARP_INDEPENDENT_ROUNDS _Pragma("GCC ivdep")
#endif
