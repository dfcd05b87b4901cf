#include "anywarp/lang/random.hpp"

#include <numbers>

#include "lang/trace.hpp"

namespace anywarp {

RandomBlock philox(RandomBlock counter, std::array<Value<u32>, 2> key) {
  constexpr std::array<u32, 2> multiplier{0xD2511F53, 0xCD9E8D57};
  constexpr std::array<u32, 2> key_step{0x9E3779B9, 0xBB67AE85};
  for (int round = 0; round < 10; ++round) {
    counter = {mul_high(counter[2], multiplier[1]) ^ counter[1] ^ key[0], counter[2] * multiplier[1],
               mul_high(counter[0], multiplier[0]) ^ counter[3] ^ key[1], counter[0] * multiplier[0]};
    key = {key[0] + key_step[0], key[1] + key_step[1]};
  }
  return counter;
}

RandomBlock Random::bits() {
  using lang::high_word;
  using lang::low_word;
  const Value<u64> position = position_++;
  return philox({low_word(position), high_word(position), low_word(sequence_), high_word(sequence_)},
                {low_word(seed_), high_word(seed_)});
}

detail::Pack detail::uniform_numbers(const RandomBlock& bits, DType type) {
  Pack numbers;
  if (type == DType::f32) {
    for (const Value<u32>& word : bits) numbers.emplace_back(cast<float>(word >> 8) * 0x1p-24);
  } else {
    for (const int i : {0, 2})
      numbers.emplace_back(cast<double>(lang::join_words(bits[i], bits[i + 1]) >> 11) * 0x1p-53);
  }
  return numbers;
}

// Box and Muller's transform of each pair.
detail::Pack detail::normal_numbers(const RandomBlock& bits, DType type) {
  Pack numbers = uniform_numbers(bits, type);
  for (std::size_t i = 0; i < numbers.size(); i += 2) {
    // All 32 bits go into a float's radius, which takes the tails from 5.8 to 6.8 deviations.
    const lang::Any above_zero =
        type == DType::f32 ? lang::Any((cast<float>(bits[i]) + 0.5) * 0x1p-32) : numbers[i] + 0x1p-54;
    const lang::Any radius = sqrt(abs(2 * log(above_zero)));
    const lang::Any angle = (numbers[i + 1] - 0.5) * (2 * std::numbers::pi);
    numbers[i] = radius * cos(angle);
    numbers[i + 1] = radius * sin(angle);
  }
  return numbers;
}

}  // namespace anywarp
