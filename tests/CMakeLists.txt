find_package(GTest REQUIRED)

file(GLOB conformance_sources CONFIGURE_DEPENDS conformance/*.cpp)
add_executable(anywarp-conformance support/on_device.cpp ${conformance_sources})
anywarp_configure(anywarp-conformance)
target_include_directories(anywarp-conformance PRIVATE .)
target_include_directories(anywarp-conformance SYSTEM PRIVATE ${ANYWARP_OPENCL_INCLUDE_DIR} ${ANYWARP_VULKAN_INCLUDE_DIR})
target_link_libraries(anywarp-conformance PRIVATE anywarp GTest::gtest)
target_compile_options(anywarp-conformance PRIVATE -Og)
