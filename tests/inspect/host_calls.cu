// Each call with a comment is a fault of that kind, at that line. The others are right.

__device__ int table[4];
__managed__ int total;

void release(int* memory) {
  cudaFree(memory);  // bad-free
}

int main() {
  int host[16] = {};
  int* device = nullptr;
  int* pinned = nullptr;
  cudaMalloc(&device, 32);
  cudaMallocHost(&pinned, 32);
  cudaMemcpy(device, pinned, 32, cudaMemcpyHostToDevice);
  cudaMemcpy(&total, device, 4, cudaMemcpyDeviceToHost);
  cudaMemcpy(host, device + 7, 4, cudaMemcpyDefault);
  cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyDefault);
  for (int i = 0; i < 3; ++i) cudaMemcpy(host, device, 64, cudaMemcpyDeviceToHost);  // bad-copy
  cudaMemcpy(device, host, 32, cudaMemcpyDeviceToHost);                              // bad-copy
  cudaMemcpy(device, device + 4, 16, cudaMemcpyHostToDevice);                        // bad-copy
  cudaMemcpyAsync(device, device + 1, 16, cudaMemcpyDeviceToDevice);                 // bad-copy
  cudaMemcpy(nullptr, device, 4, cudaMemcpyDeviceToHost);                            // bad-copy
  cudaMemcpy2D(device, 4, host, 8, 8, 2, cudaMemcpyHostToDevice);                    // bad-copy
  cudaMemcpyToSymbol(table, host, 20);                                               // bad-copy
  cudaMemcpyFromSymbol(host, host, 4);                                               // bad-copy
  cudaMemset(device + 1, 0, 32);                                                     // bad-memset
  cudaMemsetAsync(host, 0, 4);                                                       // bad-memset
  cudaFree(device + 1);                                                              // bad-free
  cudaFree(host);                                                                    // bad-free
  cudaFree(pinned);                                                                  // bad-free
  cudaFreeHost(device);                                                              // bad-free
  cudaHostUnregister(host);                                                          // bad-free
  cudaFree(nullptr);
  cudaFree(device);
  release(device);
  cudaMemcpy(host, device, 4, cudaMemcpyDefault);  // bad-copy

  cudaEvent_t event;
  cudaEventCreate(&event);
  cudaEventDestroy(event);
  cudaEventDestroy(event);  // bad-free
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaStreamDestroy(stream);
  cudaStreamDestroy(stream);  // bad-free
}
