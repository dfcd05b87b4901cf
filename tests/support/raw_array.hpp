#pragma once

#include "lang/trace.hpp"
#include "support/on_device.hpp"

/// An array of the kernel that is being traced. It records accesses as the tile layer does, in forms that the
/// kernel language does not offer, and with no guards.
class RawArray {
 public:
  using Any = aw::lang::Any;
  using Op = aw::ir::Op;

  explicit RawArray(const aw::ir::Storage& storage) : storage_(trace().builder().add_storage(storage)) {}
  template <class T>
  explicit RawArray(const aw::Span<T>& buffer) : storage_(buffer.region().place(0).storage) {}

  static RawArray shared(aw::DType type, u32 count) {
    return RawArray({.space = aw::ir::Space::shared, .type = type, .count = count});
  }

  Any load(const Any& index) const { return Any(trace().emit(access(Op::load), type(), {at(index)})); }
  void store(const Any& index, const Any& value) const {
    trace().emit(access(Op::store), type(), {at(index), value.node()});
  }

  aw::detail::Pack load_words(const Any& index, u8 words) const {
    const aw::detail::Node vector = trace().emit(access(Op::load_words, words), aw::DType::u32, {at(index)});
    aw::detail::Pack loaded;
    for (u64 i = 0; i < words; ++i)
      loaded.emplace_back(trace().emit({.op = Op::word, .immediate = i}, aw::DType::u32, {vector}));
    return loaded;
  }
  void store_words(const Any& index, const aw::detail::Pack& words) const {
    aw::ir::Instruction store = access(Op::store_words, words.size());
    store.type = aw::DType::u32;
    store.operands[0] = trace().id_of(at(index));
    for (std::size_t i = 0; i < words.size(); ++i) store.operands.at(i + 1) = trace().id_of(words[i].node());
    trace().emit(store);
  }

  /// For an opaque matrix.
  aw::detail::Node handle() const {
    return trace().emit({.op = Op::fragment, .storage = storage_}, aw::DType::u32, {});
  }
  /// Loads `matrix` from this array, or stores it there. The pitch counts 16 bytes.
  void move(Op op, const RawArray& matrix, const Any& index, const aw::Value<u32>& pitch,
            bool column_major) const {
    trace().emit(access(op), aw::DType::u32,
                 {at(index), pitch.node(), matrix.handle(), aw::detail::node_of(column_major)});
  }

 private:
  static aw::lang::Trace& trace() { return aw::lang::Trace::current(); }
  aw::DType type() const { return trace().program().storages[storage_].type; }
  aw::ir::Instruction access(Op op, u8 words = 0) const {
    return {.op = op, .source = type(), .words = words, .storage = storage_};
  }
  aw::detail::Node at(const Any& index) const {
    const bool global = trace().program().storages[storage_].space == aw::ir::Space::global;
    return cast(index, global ? aw::DType::u64 : aw::DType::u32).node();
  }

  u32 storage_;
};
