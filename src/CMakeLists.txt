anywarp_layer(base)
anywarp_layer(ir USES base)
anywarp_layer(lang USES ir)
anywarp_layer(codegen USES ir)
anywarp_layer(driver USES ir)
anywarp_layer(sim USES base)
anywarp_layer(backends USES driver codegen sim)
anywarp_layer(tiles USES lang)
anywarp_layer(runtime USES driver tiles)
anywarp_layer(collectives USES lang)
anywarp_layer(ops USES runtime collectives)
anywarp_layer(tensor USES ops)
anywarp_layer(measure USES runtime)
anywarp_layer(inspect USES backends)
anywarp_layer(io)
anywarp_layer(model USES tensor)

target_link_libraries(anywarp_base PUBLIC fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(anywarp_base SYSTEM PRIVATE ${xxhash_INCLUDE_DIRS})
target_include_directories(anywarp_codegen SYSTEM PRIVATE ${ANYWARP_SPIRV_INCLUDE_DIR})
target_include_directories(anywarp_backends SYSTEM PRIVATE ${ANYWARP_OPENCL_INCLUDE_DIR} ${ANYWARP_VULKAN_INCLUDE_DIR}
  ${ANYWARP_SPIRV_INCLUDE_DIR})
target_include_directories(anywarp_backends PRIVATE jit)
target_link_libraries(anywarp_runtime PRIVATE nlohmann_json::nlohmann_json)
target_link_libraries(anywarp_ops PRIVATE PkgConfig::highway)
target_link_libraries(anywarp_measure PRIVATE nlohmann_json::nlohmann_json)
target_link_libraries(anywarp_sim PRIVATE nlohmann_json::nlohmann_json)
target_link_libraries(anywarp_io PRIVATE fmt::fmt PkgConfig::draco nlohmann_json::nlohmann_json)
target_link_libraries(anywarp_io PRIVATE PNG::PNG TIFF::TIFF PkgConfig::turbojpeg PkgConfig::exif)
target_link_libraries(anywarp_model PRIVATE onnx_proto)

if(ANYWARP_USE_GLSLANG AND glslang_FOUND)
  set_source_files_properties(backends/vulkan/glsl.cpp PROPERTIES COMPILE_DEFINITIONS ANYWARP_HAS_GLSLANG)
  target_link_libraries(anywarp_backends PRIVATE glslang::glslang glslang::SPIRV glslang::glslang-default-resource-limits)
else()
  message(STATUS "With no glslang, a NativeKernel cannot be GLSL")
endif()

anywarp_embed(inspect stand_in_source sim/stand_in card.hpp errors.cu device.cu memory.cu kernels.cu driver.cu)

# The loops over threads and lanes, and the native CPU paths, must be vectorised.
set(vectorise $<$<NOT:$<CONFIG:Debug>>:-O3>)
file(GLOB vectorised CONFIGURE_DEPENDS ir/lane_loop.cpp backends/cpu/evaluator*.cpp ops/*/cpu*.cpp ops/stereo/survey.cpp)
set_source_files_properties(${vectorised} PROPERTIES COMPILE_OPTIONS ${vectorise})
set_property(SOURCE ops/fft/cpu.cpp ops/fft/cpu_line.cpp APPEND PROPERTY COMPILE_OPTIONS -ffp-contract=fast)
# At -O3, GCC 12 sees overflows in std::string and fmt where there are none.
target_compile_options(anywarp_sim PRIVATE ${vectorise} "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-stringop-overflow>")

# These write reports and run other programs, which more optimising would not make faster.
set(lightly $<$<NOT:$<CONFIG:Debug>>:-O1>)
target_compile_options(anywarp_measure PRIVATE ${lightly})
target_compile_options(anywarp_inspect PRIVATE ${lightly})
anywarp_folder_options(anywarp_sim report $<$<NOT:$<CONFIG:Debug>>:-Og>)

target_precompile_headers(anywarp_base PRIVATE
  <algorithm> <chrono> <cmath> <filesystem> <functional> <map> <memory> <mutex> <unordered_map> <fmt/format.h>)
foreach(layer ir lang tiles codegen driver backends runtime collectives measure inspect)
  target_precompile_headers(anywarp_${layer} REUSE_FROM anywarp_base)
endforeach()
target_precompile_headers(anywarp_ops PRIVATE
  <cmath> <numeric> <ops/common/arguments.hpp> <ops/common/elements.hpp> <runtime/tuning.hpp>)

target_precompile_headers(anywarp_tensor PRIVATE <cmath> <numeric> <fmt/format.h> <ops/common/launch.hpp>)

# Each of these has private names that a neighbour has too.
set_source_files_properties(measure/probe/shared_memory.cpp measure/profile/trace.cpp
  ops/elementwise/transpose.cpp ops/gemm/quantise.cpp ops/sort/buckets.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# A load of 32 bytes would stall on the stores of 16 with which other instructions wrote a row.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(anywarp_sim PRIVATE -mprefer-vector-width=128)
endif()

anywarp_library(anywarp-sim sim base sim)
anywarp_library(anywarp anywarp base ir lang tiles codegen driver backends runtime collectives ops tensor measure inspect)
target_link_libraries(anywarp PUBLIC anywarp-sim)
anywarp_library(anywarp-io io io)
target_link_libraries(anywarp-io PUBLIC anywarp)
anywarp_library(anywarp-model model model)
target_link_libraries(anywarp-model PUBLIC anywarp)
if(ANYWARP_USE_LLVM AND LLVM_FOUND)
  add_subdirectory(jit)
else()
  message(STATUS "With no LLVM 19 or later, the cpu device runs kernels on the evaluator")
endif()
if(MPI_FOUND)
  add_subdirectory(mpi)
endif()
