find_package(embree CONFIG REQUIRED)

# The tests hold rays against it too.
add_library(anywarp-embree STATIC peers/embree.cpp)
anywarp_configure(anywarp-embree)
target_include_directories(anywarp-embree INTERFACE .)
target_link_libraries(anywarp-embree PUBLIC anywarp::io PRIVATE embree)

if(NOT ANYWARP_BUILD_BENCHMARKS)
  return()
endif()

find_package(CLI11 CONFIG REQUIRED)
add_subdirectory(programs)

pkg_check_modules(CLBlast REQUIRED IMPORTED_TARGET clblast)
find_package(OpenCL REQUIRED)

add_executable(anywarp-bench main.cpp measure.cpp overhead.cpp kernel_costs.cpp host_side.cpp simulator.cpp
  array_cases.cpp select_cases.cpp sort_cases.cpp segment_cases.cpp product_cases.cpp cpu_cases.cpp ray_cases.cpp
  fft_cases.cpp science_cases.cpp stereo_cases.cpp peers/clblast.cpp)
anywarp_configure(anywarp-bench)
target_include_directories(anywarp-bench PRIVATE ../examples)
target_link_libraries(anywarp-bench PRIVATE anywarp::io anywarp-embree fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json
  PkgConfig::CLBlast OpenCL::OpenCL)
target_compile_definitions(anywarp-bench PRIVATE ANYWARP_CLBLAST_VERSION="${CLBlast_VERSION}")
# The plain loops that the CPU path is held against get the same treatment as that path.
set_source_files_properties(cpu_cases.cpp PROPERTIES COMPILE_OPTIONS -O3)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  # CUB picks its tuning by the architectures that it is compiled for: set this to the card's.
  set(ANYWARP_PEER_ARCHITECTURES 90 CACHE STRING "The GPU architectures for which the peers are compiled")
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  target_sources(anywarp-bench PRIVATE peers/card.cu peers/streaming.cu peers/sorting.cu peers/products.cu)
  target_link_libraries(anywarp-bench PRIVATE CUDA::cublas CUDA::cublasLt CUDA::cufft)
  set_target_properties(anywarp-bench PROPERTIES CUDA_STANDARD 17 CUDA_ARCHITECTURES "${ANYWARP_PEER_ARCHITECTURES}")
else()
  target_sources(anywarp-bench PRIVATE peers/none.cpp)
endif()
