// Allocations and copies.

namespace {

using card::Memory;
using card::Side;

cudaError_t allocate(void** pointer, std::size_t bytes, Memory kind) {
  void* start = bytes != 0 ? card::allocate(bytes, kind) : nullptr;
  const cudaError_t given = give(pointer, start);
  return start == nullptr && bytes != 0 ? answer(cudaErrorMemoryAllocation) : given;
}

cudaError_t bad_free(const char* call, const void* pointer) {
  card::report_bad_free(call, pointer);
  return valid_if(false);
}

/// `on_device` is the direction, beside that from device to device, in which this end is the device's.
Side side_of(cudaMemcpyKind direction, cudaMemcpyKind on_device) {
  if (direction == cudaMemcpyDefault) return Side::either;
  return direction == on_device || direction == cudaMemcpyDeviceToDevice ? Side::device : Side::host;
}

bool overlap_in_part(const void* to, const void* from, std::size_t bytes) {
  const auto apart =
      (std::size_t)std::max(to, from, std::less<>()) - (std::size_t)std::min(to, from, std::less<>());
  return apart != 0 && apart < bytes;
}

std::size_t span_of(std::size_t pitch, std::size_t width, std::size_t height) {
  return pitch * (height - 1) + width;
}

template <class Copy>
cudaError_t copy_with_symbol(const void* symbol, std::size_t offset, std::size_t bytes, Copy copy) {
  const card::Variable variable = card::find_variable(symbol);
  if (variable.start == nullptr)
    return fault("bad-copy", "the symbol is no variable of the device", cudaErrorInvalidSymbol);
  if (offset > variable.bytes || bytes > variable.bytes - offset)
    return fault("bad-copy", "the copy passes the end of its symbol");
  return copy(variable.start + offset);
}

}  // namespace

cudaError_t cudaMalloc(void** pointer, std::size_t bytes) { return allocate(pointer, bytes, Memory::device); }
cudaError_t cudaMallocAsync(void** pointer, std::size_t bytes, cudaStream_t) {
  return cudaMalloc(pointer, bytes);
}
cudaError_t cudaMallocManaged(void** pointer, std::size_t bytes, unsigned) {
  return allocate(pointer, bytes, Memory::managed);
}
cudaError_t cudaMallocHost(void** pointer, std::size_t bytes) {
  return allocate(pointer, bytes, Memory::pinned);
}
cudaError_t cudaHostAlloc(void** pointer, std::size_t bytes, unsigned) {
  return cudaMallocHost(pointer, bytes);
}

cudaError_t cudaMallocPitch(void** pointer, std::size_t* pitch, std::size_t width, std::size_t height) {
  return give(pitch, (width + 511) / 512 * 512) == cudaSuccess ? cudaMalloc(pointer, *pitch * height)
                                                               : last_error;
}

cudaError_t cudaFree(void* pointer) {
  const bool freed =
      pointer == nullptr || card::release(pointer, Memory::device) || card::release(pointer, Memory::managed);
  return freed ? synchronise() : bad_free("cudaFree", pointer);
}
cudaError_t cudaFreeAsync(void* pointer, cudaStream_t) { return cudaFree(pointer); }
cudaError_t cudaFreeHost(void* pointer) {
  const bool freed = pointer == nullptr || card::release(pointer, Memory::pinned);
  return freed ? cudaSuccess : bad_free("cudaFreeHost", pointer);
}

cudaError_t cudaHostRegister(void* start, std::size_t bytes, unsigned) {
  if (start != nullptr) card::expose(start, bytes);
  return valid_if(start != nullptr);
}
cudaError_t cudaHostUnregister(void* start) {
  return card::release(start, Memory::registered) ? cudaSuccess : bad_free("cudaHostUnregister", start);
}
cudaError_t cudaHostGetDevicePointer(void** device, void* host, unsigned) {
  return card::reaches(host, 0) ? give(device, host) : valid_if(false);
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  give(free, card::limits().memory / 2);
  return give(total, card::limits().memory);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  const cudaMemoryType types[] = {cudaMemoryTypeUnregistered, cudaMemoryTypeDevice, cudaMemoryTypeManaged,
                                  cudaMemoryTypeHost, cudaMemoryTypeHost};
  const Memory kind = card::memory_at(pointer);
  cudaPointerAttributes found{};
  found.type = types[(int)kind];
  found.devicePointer = kind != Memory::none ? (void*)pointer : nullptr;
  found.hostPointer = kind != Memory::device ? (void*)pointer : nullptr;
  return give(attributes, found);
}

SUCCEEDS(cudaMemAdvise)
SUCCEEDS(cudaMemAdvise_v2)
SUCCEEDS(cudaMemPrefetchAsync)
SUCCEEDS(cudaMemPrefetchAsync_v2)

cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                              std::size_t width, std::size_t height, cudaMemcpyKind kind, cudaStream_t) {
  if (lasting_error != cudaSuccess || width == 0 || height == 0) return answer(lasting_error);
  if ((unsigned)kind > cudaMemcpyDefault)
    return fault("bad-copy", "the direction is no cudaMemcpyKind", cudaErrorInvalidMemcpyDirection);
  if (width > std::min(to_pitch, from_pitch))
    return fault("bad-copy", "a row is wider than its pitch", cudaErrorInvalidPitchValue);
  if (!card::check_range("bad-copy", "destination", to, span_of(to_pitch, width, height),
                         side_of(kind, cudaMemcpyHostToDevice)) ||
      !card::check_range("bad-copy", "source", from, span_of(from_pitch, width, height),
                         side_of(kind, cudaMemcpyDeviceToHost)))
    return valid_if(false);
  if (overlap_in_part(to, from, width))
    card::report_fault("bad-copy", "the source and the destination overlap");
  for (std::size_t row = 0; row < height; ++row)
    std::memmove((char*)to + row * to_pitch, (const char*)from + row * from_pitch, width);
  return cudaSuccess;
}

cudaError_t cudaMemcpy2D(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                         std::size_t width, std::size_t height, cudaMemcpyKind kind) {
  card::flush_printed();
  return cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind, nullptr);
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  return cudaMemcpy2D(to, bytes, from, bytes, bytes, 1, kind);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaMemset2D(void* to, std::size_t pitch, int value, std::size_t width, std::size_t height) {
  if (lasting_error != cudaSuccess || width == 0 || height == 0) return answer(lasting_error);
  if (width > pitch) return fault("bad-memset", "a row is wider than its pitch");
  if (!card::check_range("bad-memset", "destination", to, span_of(pitch, width, height), Side::device))
    return valid_if(false);
  for (std::size_t row = 0; row < height; ++row) std::memset((char*)to + row * pitch, value, width);
  return cudaSuccess;
}

cudaError_t cudaMemset(void* to, int value, std::size_t bytes) {
  return cudaMemset2D(to, bytes, value, bytes, 1);
}
cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t) {
  return cudaMemset(to, value, bytes);
}

cudaError_t cudaMemset2DAsync(void* to, std::size_t pitch, int value, std::size_t width, std::size_t height,
                              cudaStream_t) {
  return cudaMemset2D(to, pitch, value, width, height);
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* volume, cudaExtent size) {
  if (give(volume, cudaPitchedPtr{nullptr, 0, size.width, size.height}) != cudaSuccess) return last_error;
  return cudaMallocPitch(&volume->ptr, &volume->pitch, size.width, size.height * size.depth);
}

cudaError_t cudaMemset3D(cudaPitchedPtr to, int value, cudaExtent size) {
  cudaError_t error = cudaSuccess;
  for (std::size_t z = 0; z < size.depth && error == cudaSuccess; ++z)
    error = cudaMemset2D((char*)to.ptr + z * to.ysize * to.pitch, to.pitch, value, size.width, size.height);
  return error;
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* copy) {
  const auto slice = [](cudaPitchedPtr of, cudaPos at, std::size_t z) {
    return (char*)of.ptr + ((at.z + z) * of.ysize + at.y) * of.pitch + at.x;
  };
  cudaError_t error = cudaSuccess;
  for (std::size_t z = 0; z < copy->extent.depth && error == cudaSuccess; ++z) {
    error = cudaMemcpy2D(slice(copy->dstPtr, copy->dstPos, z), copy->dstPtr.pitch,
                         slice(copy->srcPtr, copy->srcPos, z), copy->srcPtr.pitch, copy->extent.width,
                         copy->extent.height, copy->kind);
  }
  return error;
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, std::size_t bytes, std::size_t offset,
                               cudaMemcpyKind kind) {
  return copy_with_symbol(symbol, offset, bytes, [&](char* to) { return cudaMemcpy(to, from, bytes, kind); });
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, std::size_t bytes, std::size_t offset,
                                 cudaMemcpyKind kind) {
  return copy_with_symbol(symbol, offset, bytes,
                          [&](char* from) { return cudaMemcpy(to, from, bytes, kind); });
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, std::size_t bytes,
                                    std::size_t offset, cudaMemcpyKind kind, cudaStream_t) {
  return cudaMemcpyToSymbol(symbol, from, bytes, offset, kind);
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, std::size_t bytes, std::size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t) {
  return cudaMemcpyFromSymbol(to, symbol, bytes, offset, kind);
}

cudaError_t cudaGetSymbolAddress(void** address, const void* symbol) {
  const card::Variable variable = card::find_variable(symbol);
  return variable.start != nullptr ? give(address, variable.start) : answer(cudaErrorInvalidSymbol);
}

cudaError_t cudaGetSymbolSize(std::size_t* bytes, const void* symbol) {
  const card::Variable variable = card::find_variable(symbol);
  return variable.start != nullptr ? give(bytes, variable.bytes) : answer(cudaErrorInvalidSymbol);
}
