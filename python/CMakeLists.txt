find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# The package as it is in the build folder, for the tests and the type checker.
set(package ${CMAKE_CURRENT_BINARY_DIR}/anywarp)
file(MAKE_DIRECTORY ${package})
file(GLOB stale ${package}/*.py)
file(REMOVE ${stale} ${package}/py.typed)
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} anywarp/*.py anywarp/py.typed)
foreach(file ${files})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${CMAKE_CURRENT_BINARY_DIR}/${file} SYMBOLIC)
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(anywarp-python NB_SUPPRESS_WARNINGS ${sources})
anywarp_configure(anywarp-python)
anywarp_unite(anywarp-python)
# nanobind optimises for size, but every operator of an Array runs through this folder.
anywarp_folder_options(anywarp-python array $<$<NOT:$<CONFIG:Debug>>:-O2>)
target_link_libraries(anywarp-python PRIVATE anywarp::io anywarp::model)
target_compile_definitions(anywarp-python PRIVATE ANYWARP_VERSION="${PROJECT_VERSION}")
set_target_properties(anywarp-python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)
nanobind_add_stub(anywarp-python-stub MODULE anywarp._core RECURSIVE INCLUDE_PRIVATE
  OUTPUT ${package}/_core/__init__.pyi PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR} DEPENDS anywarp-python)

if(SKBUILD)
  include(Wheel.cmake)
endif()
