find_package(CLI11 CONFIG REQUIRED)

add_executable(anywarp-cli main.cpp devices.cpp arrays.cpp histogram.cpp matmul.cpp fft.cpp tune.cpp measure.cpp text_files.cpp
  camera.cpp cast.cpp render.cpp mesh_flags.cpp stereo.cpp stereo_flags.cpp stereo_folder.cpp
  inspect.cpp inspect_flags.cpp kernel_argument.cpp occupancy.cpp)
anywarp_configure(anywarp-cli)
anywarp_unite(anywarp-cli)
target_link_libraries(anywarp-cli PRIVATE anywarp::io fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json)
target_include_directories(anywarp-cli SYSTEM PRIVATE ${xxhash_INCLUDE_DIRS})
target_compile_definitions(anywarp-cli PRIVATE ANYWARP_VERSION="${PROJECT_VERSION}")
target_compile_options(anywarp-cli PRIVATE -Og)  # The work is in the library.
set_target_properties(anywarp-cli PROPERTIES OUTPUT_NAME anywarp INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
install(TARGETS anywarp-cli)
