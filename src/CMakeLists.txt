anywarp_layer(base)
anywarp_layer(ir USES base)
anywarp_layer(lang USES ir)
anywarp_layer(codegen USES ir)
anywarp_layer(driver USES ir)
anywarp_layer(backends USES driver codegen)
anywarp_layer(runtime USES driver lang)
anywarp_layer(collectives USES lang)
anywarp_layer(ops USES runtime collectives)
anywarp_layer(io)

target_link_libraries(anywarp_base PUBLIC fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(anywarp_base SYSTEM PRIVATE ${xxhash_INCLUDE_DIRS})
target_include_directories(anywarp_backends SYSTEM PRIVATE ${ANYWARP_OPENCL_INCLUDE_DIR} ${ANYWARP_VULKAN_INCLUDE_DIR})
target_link_libraries(anywarp_backends PRIVATE glslang::glslang glslang::SPIRV glslang::glslang-default-resource-limits)
target_link_libraries(anywarp_runtime PRIVATE nlohmann_json::nlohmann_json)
target_link_libraries(anywarp_io PRIVATE fmt::fmt)

# NVRTC compiles the Hopper kernel at run time, from these files in this order.
set(hopper_source "")
foreach(part job.hpp ptx.cuh pipeline.cuh arithmetic.cuh output.cuh kernel.cu)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ops/gemm/hopper/${part})
  file(READ ops/gemm/hopper/${part} text)
  string(REPLACE "#pragma once" "" text "${text}")
  string(APPEND hopper_source "#line 1 \"${part}\"\n${text}")
endforeach()
file(CONFIGURE OUTPUT embedded/hopper_source.hpp @ONLY
  CONTENT "#pragma once\ninline constexpr const char* kernel_source = R\"cuda(@hopper_source@)cuda\";\n")
target_include_directories(anywarp_ops SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)

# The loops over a block's threads and the native CPU paths must be vectorised.
file(GLOB vectorised CONFIGURE_DEPENDS ir/lane_loop.cpp backends/cpu/evaluator*.cpp ops/*/cpu.cpp)
set_source_files_properties(${vectorised} PROPERTIES
  COMPILE_OPTIONS "$<$<NOT:$<CONFIG:Debug>>:-O3>;-fno-math-errno;-fno-trapping-math")

anywarp_library(anywarp anywarp base ir lang codegen driver backends runtime collectives ops)
anywarp_library(anywarp-io io io)
target_link_libraries(anywarp-io PUBLIC anywarp)
