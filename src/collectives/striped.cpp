// Tiles whose places the threads of a block take in turn.

#include "collectives/tile.hpp"

namespace anywarp::collectives {

// Against a constant, or a loop around it would keep every place in a register.
Value<bool> has_striped(unsigned item, const Value<u32>& count) {
  return cast<i32>(count - thread_rank()) > static_cast<i32>(item * block_threads());
}

void for_each_striped(unsigned items, const Value<u32>& count,
                      const std::function<void(unsigned, const Value<u32>&)>& body) {
  const auto place = [](unsigned item) { return thread_rank() + item * block_threads(); };
  when(count == items * block_threads(), [&] {
    for (unsigned i = 0; i < items; ++i) body(i, place(i));
  }).otherwise([&] {
    for (unsigned i = 0; i < items; ++i) when(has_striped(i, count), [&] { body(i, place(i)); });
  });
}

std::vector<Pack> load_striped(const Sequence& source, const Value<u64>& first, unsigned items,
                               const Value<u32>& count, const Pack& fill) {
  PackVars loaded(items, fill);
  const Value<u64> mine = first + thread_rank();
  for_each_striped(items, count, [&](unsigned i, const auto& /*place*/) {
    loaded[i].set(source.load(mine + i * block_threads()));
  });
  return loaded.get();
}

void stage_striped(const SharedPacks& staged, std::span<const Pack> items) {
  for (unsigned i = 0; i < items.size(); ++i) staged.store(thread_rank() + i * block_threads(), items[i]);
}

void store_staged(const Sequence& destination, const Value<u64>& first, const SharedPacks& staged,
                  unsigned items, const Value<u32>& count) {
  std::vector<Pack> elements(items);
  for (unsigned i = 0; i < items; ++i) elements[i] = staged.load(thread_rank() + i * block_threads());
  const Value<u64> mine = first + thread_rank();
  for_each_striped(items, count, [&](unsigned i, const auto& /*place*/) {
    destination.store(mine + i * block_threads(), elements[i]);
  });
}

}  // namespace anywarp::collectives
