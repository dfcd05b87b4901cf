# LLVM is linked statically and hidden, since Mesa and PoCL bring other versions of it into the same process.
add_library(anywarp-jit MODULE jit.cpp)
anywarp_configure(anywarp-jit)
llvm_map_components_to_libnames(llvm_libraries irreader passes orcjit nativecodegen)
target_include_directories(anywarp-jit SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(anywarp-jit PRIVATE ${llvm_libraries})
target_link_options(anywarp-jit PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--wrap=__cxa_atexit
  LINKER:--gc-sections LINKER:--as-needed LINKER:--strip-all)

# The core library looks for it in its own folder.
set_target_properties(anywarp-jit PROPERTIES OUTPUT_NAME anywarp-jit-${PROJECT_VERSION} INSTALL_RPATH $ORIGIN)
if(NOT CMAKE_LIBRARY_OUTPUT_DIRECTORY)
  set_target_properties(anywarp-jit PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/..)
endif()
add_dependencies(anywarp anywarp-jit)
set_property(SOURCE ../backends/cpu/compiler.cpp DIRECTORY .. PROPERTY COMPILE_DEFINITIONS
  ANYWARP_JIT_FILE="$<TARGET_FILE_NAME:anywarp-jit>" ANYWARP_LLVM_VERSION="${LLVM_PACKAGE_VERSION}")
