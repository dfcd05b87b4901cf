find_package(CLI11 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(anywarp-cli ${sources})
anywarp_configure(anywarp-cli)
anywarp_unite(anywarp-cli)
file(GLOB parsers main.cpp *_flags.cpp)  # CLI11 takes as long as all the rest, so a second core takes it.
set_source_files_properties(${parsers} PROPERTIES UNITY_GROUP flags)
target_link_libraries(anywarp-cli PRIVATE anywarp::io anywarp::model fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json)
target_include_directories(anywarp-cli SYSTEM PRIVATE ${xxhash_INCLUDE_DIRS})
target_compile_definitions(anywarp-cli PRIVATE ANYWARP_VERSION="${PROJECT_VERSION}")
target_compile_options(anywarp-cli PRIVATE -Og)  # The work is in the library.
set_target_properties(anywarp-cli PROPERTIES OUTPUT_NAME anywarp INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
install(TARGETS anywarp-cli)
