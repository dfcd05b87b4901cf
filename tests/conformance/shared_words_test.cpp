// Shared arrays whose elements and vectors of words are used side by side, as those of tiles are.

#include "support/raw_array.hpp"

namespace {

class SharedWords : public OnDevice {
 protected:
  static constexpr u32 threads = 64;
  static constexpr u32 bytes = 16 * threads;

  /// Writes a shared array by words, reverses its elements into another, and reads that by words.
  template <class T>
  void check(u8 words) {
    constexpr u32 count = bytes / sizeof(T);
    // One word of a 64-bit element is its low half.
    const u32 step = std::max<u32>(4 * words, sizeof(T));
    const auto fold = [](auto element) {
      if constexpr (sizeof(T) == 8) return element + (element >> 32);
      return element + 0;
    };
    const auto body = [&](aw::In<u32> in, aw::Out<u32> out) {
      const RawArray first = RawArray::shared(aw::dtype_of<T>, count + 3);
      const RawArray second = RawArray::shared(aw::dtype_of<T>, count);
      const auto for_each_run = [&](const auto& visit) {
        for (u32 byte = 0; byte < bytes; byte += threads * step) {
          // The term that varies is negative in the first threads.
          const aw::Value<u32> index = (aw::thread_id() - 8) * (step / u32{sizeof(T)});
          visit(index + (byte + 8 * step) / u32{sizeof(T)}, aw::thread_id() * (step / 4) + byte / 4);
        }
      };
      for (u32 i = 0; i < count; i += threads) first.store(aw::thread_id() + i, aw::Value<T>(T(~0ULL)));
      aw::sync_block();
      for_each_run([&](const auto& index, const auto& word) {
        first.store_words(index, in.region().load_words(word, words));
      });
      aw::sync_block();
      for (u32 i = 0; i < count; i += threads) {
        const aw::Value<T> element = first.load(count - 1 - i - aw::thread_id());
        // A narrow store drops the bits that its element has no room for.
        second.store(aw::thread_id() + i, fold(element) - (sizeof(T) < 4 ? 0x10000 : 0));
      }
      aw::sync_block();
      for_each_run([&](const auto& index, const auto& word) {
        out.region().store_words(word, second.load_words(index, words));
      });
    };
    const std::vector<u32> input = random<u32>(bytes / 4);
    const aw::Array<u32> output = put(std::vector<u32>(bytes / 4));
    aw::Kernel{{.block = threads}, body}(stream, {.blocks = 1}, put(input), output);

    std::vector<T> elements(count, T(~0ULL));
    for (u32 byte = 0; byte < bytes; byte += step)
      std::memcpy(&elements[byte / sizeof(T)], &input[byte / 4], 4 * words);
    std::ranges::reverse(elements);
    for (T& element : elements) element = fold(element);
    std::vector<u32> expected(bytes / 4);
    for (u32 byte = 0; byte < bytes; byte += step)
      std::memcpy(&expected[byte / 4], &elements[byte / sizeof(T)], 4 * words);
    EXPECT_TRUE(same(get(output), expected)) << +words << " words";
  }
};
INSTANTIATE_TEST_SUITE_P(, SharedWords, testing::ValuesIn(targets()));

TEST_P(SharedWords, ShowTheElementsThatNeighbouringThreadsStored) {
  for_types<u8, u16, u32, i32, u64>([&]<class T>(T) {
    for (const u8 words : {1, 2, 4}) check<T>(words);
  });
}

}  // namespace
