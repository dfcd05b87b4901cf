#pragma once

#include "lang/trace.hpp"

namespace anywarp::lang {

/// One access of 1, 2 or 4 words, which starts at `first`.
Pack load_words_at(const detail::Place& first, std::size_t words);
void store_words_at(const detail::Place& first, std::span<const Any> words);

}  // namespace anywarp::lang
