function(anywarp_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-ffp-contract=off;-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=>"
    "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${ANYWARP_WARNINGS_AS_ERRORS}>>:-Werror>")
endfunction()

# Compiles through ccache, where it is installed. Paths reach the compiler relative to the build folder, so that
# another checkout with the same layout, such as pip's, takes its objects from the cache.
function(anywarp_use_ccache)
  find_program(ANYWARP_CCACHE ccache)
  if(NOT ANYWARP_CCACHE OR DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
    return()
  endif()
  set(CMAKE_CXX_COMPILER_LAUNCHER
    env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_SLOPPINESS=pch_defines,time_macros
    ${ANYWARP_CCACHE} PARENT_SCOPE)
  file(RELATIVE_PATH sources ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR})
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fmacro-prefix-map=${sources}=>)
endfunction()

# Compiles the sources of each folder as one unit, since most of a file's time goes to its headers. A file with options
# of its own stays apart, and -DCMAKE_UNITY_BUILD=OFF keeps them all apart.
function(anywarp_unite target)
  if(DEFINED CMAKE_UNITY_BUILD)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    get_filename_component(path ${source} ABSOLUTE)
    cmake_path(GET path PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Adds options to the unit that `anywarp_unite` makes of one folder.
function(anywarp_folder_options target folder)
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/Unity/unity_${folder}_cxx.cxx
    PROPERTIES COMPILE_OPTIONS "${ARGN}")
endfunction()

# A layer is a folder of src/. It can include its own headers and those of the layers that it USES, and
# no others: its include path is a folder that holds a link to it alone.
function(anywarp_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES")
  set(root ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${root}/${name} SYMBOLIC)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)

  add_library(anywarp_${name} OBJECT ${sources})
  anywarp_configure(anywarp_${name})
  anywarp_unite(anywarp_${name})
  set_target_properties(anywarp_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(anywarp_${name} PRIVATE -fno-semantic-interposition -fno-math-errno -fno-trapping-math)
  target_include_directories(anywarp_${name} PUBLIC ${root} ${PROJECT_SOURCE_DIR}/include)
  list(TRANSFORM layer_USES PREPEND anywarp_)
  target_link_libraries(anywarp_${name} PUBLIC ${layer_USES})
endfunction()

# Gives a layer the header NAME.hpp, with the files of a folder as one string NAME, to compile at run time.
function(anywarp_embed layer name folder)
  set(whole "")
  foreach(part ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${part})
    file(READ ${folder}/${part} text)
    string(REPLACE "#pragma once" "" text "${text}")
    string(APPEND whole "#line 1 \"${part}\"\n${text}")
  endforeach()
  file(CONFIGURE OUTPUT embedded/${name}.hpp @ONLY
    CONTENT "#pragma once\ninline constexpr const char* @name@ = R\"cuda(@whole@)cuda\";\n")
  target_include_directories(anywarp_${layer} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()

# A shared library made of layers. A project that fetches anywarp gets it optimised even with no build type.
function(anywarp_library target export_name)
  add_library(${target} SHARED)
  add_library(anywarp::${export_name} ALIAS ${target})
  anywarp_configure(${target})
  foreach(layer ${ARGN})
    target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:anywarp_${layer}>)
    target_compile_options(anywarp_${layer} BEFORE PRIVATE $<$<CONFIG:>:-O2>)
  endforeach()
  target_include_directories(${target} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL LINKER:-Bsymbolic-functions)
  if(NOT ANYWARP_SANITIZE)  # A sanitizer's functions are in the program.
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${export_name} VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    INSTALL_RPATH $ORIGIN)
endfunction()
