find_package(GTest REQUIRED)

function(anywarp_test_program name)
  add_executable(${name} ${ARGN})
  anywarp_configure(${name})
  target_include_directories(${name} PRIVATE .)
  target_link_libraries(${name} PRIVATE anywarp)
  target_compile_options(${name} PRIVATE -O0)  # The work is in the library, and this halves the build.
endfunction()

file(GLOB suite CONFIGURE_DEPENDS support/*.cpp conformance/*.cpp unit/*.cpp)
anywarp_test_program(anywarp-tests ${suite})
target_include_directories(anywarp-tests PRIVATE ../examples ../src)
target_include_directories(anywarp-tests SYSTEM PRIVATE ${ANYWARP_OPENCL_INCLUDE_DIR} ${ANYWARP_VULKAN_INCLUDE_DIR})
target_link_libraries(anywarp-tests PRIVATE GTest::gtest anywarp-embree)
set_source_files_properties(support/matrices.cpp support/geometry.cpp support/photos.cpp support/fourier.cpp
  conformance/soak_test.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)  # The slow references.
# These record the IR itself, with headers whose names would meet those of other tests.
set_source_files_properties(conformance/cooperative_test.cpp conformance/shared_words_test.cpp
  unit/dependence_test.cpp unit/tile_plan_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(anywarp-tests PRIVATE anywarp::model onnx)
set_source_files_properties(conformance/model_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_precompile_headers(anywarp-tests PRIVATE support/on_device.hpp)
anywarp_unite(anywarp-tests)
set_target_properties(anywarp-tests PROPERTIES UNITY_BUILD_MODE BATCH UNITY_BUILD_BATCH_SIZE 12)
target_compile_options(anywarp-tests PRIVATE -Wno-shadow)  # One file's locals may hide another's constants.

anywarp_test_program(anywarp-driver-failures driver_failures/failing_driver.cpp driver_failures/recovery_test.cpp
  support/main.cpp support/on_device.cpp)
target_include_directories(anywarp-driver-failures PRIVATE ../src)
target_include_directories(anywarp-driver-failures SYSTEM PRIVATE ${ANYWARP_OPENCL_INCLUDE_DIR} ${ANYWARP_VULKAN_INCLUDE_DIR})
target_link_libraries(anywarp-driver-failures PRIVATE GTest::gtest)

add_library(anywarp-surface OBJECT surface/types.cpp surface/host.cpp surface/language.cpp surface/model.cpp)
anywarp_configure(anywarp-surface)
target_include_directories(anywarp-surface SYSTEM PRIVATE ${ANYWARP_OPENCL_INCLUDE_DIR} ${ANYWARP_VULKAN_INCLUDE_DIR})
target_link_libraries(anywarp-surface PRIVATE anywarp::io)
target_compile_options(anywarp-surface PRIVATE -O0)

if(TARGET anywarp::mpi)
  anywarp_test_program(anywarp-mpi-tests mpi/ranks_test.cpp surface/mpi.cpp)
  target_link_libraries(anywarp-mpi-tests PRIVATE anywarp::mpi GTest::gtest)
endif()

anywarp_test_program(anywarp-fuzz fuzz/parsers.cpp)
target_include_directories(anywarp-fuzz PRIVATE ../src)
target_link_libraries(anywarp-fuzz PRIVATE anywarp::io anywarp::model fmt::fmt)
if(ANYWARP_SANITIZE MATCHES address AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  foreach(layer io model runtime sim)
    target_compile_options(anywarp_${layer} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  target_link_options(anywarp-fuzz PRIVATE -fsanitize=fuzzer)
else()
  target_sources(anywarp-fuzz PRIVATE fuzz/replay.cpp)
endif()

anywarp_test_program(anywarp-cache-user cache_user.cpp)
anywarp_test_program(anywarp-compile-hopper cuda/compile_hopper.cpp)
add_library(anywarp-stand-in-driver SHARED cuda/stand_in_driver.cpp)
anywarp_configure(anywarp-stand-in-driver)
set_target_properties(anywarp-stand-in-driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY stand-in)
anywarp_test_program(anywarp-compile-cuda cuda/compile_dump.cpp)
target_include_directories(anywarp-compile-cuda PRIVATE ../src)
anywarp_test_program(anywarp-validate-spirv spirv/validate_dump.cpp)
target_include_directories(anywarp-validate-spirv PRIVATE ../src)

set(ANYWARP_TEST_DATA ${PROJECT_SOURCE_DIR}/../shared/data CACHE PATH "Public meshes, without which their tests skip")
set(scratch ${CMAKE_CURRENT_BINARY_DIR}/scratch)
set(caches ANYWARP_CACHE_DIR=${scratch}/anywarp POCL_CACHE_DIR=${scratch}/pocl ANYWARP_TUNING_DIR=off
  ANYWARP_PROBE_DIR=off ANYWARP_TEST_DATA=${ANYWARP_TEST_DATA})

# Runs those of `program`'s tests that match `filter` on a target, with more environment variables after it.
set(program anywarp-tests)
function(anywarp_suite name target filter)
  add_test(NAME ${name} COMMAND ${program} --gtest_brief=1 --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "${caches};ANYWARP_TEST_TARGET=${target};${ARGN}"
    SKIP_RETURN_CODE 77
    FAIL_REGULAR_EXPRESSION "Validation Error;SYNC-HAZARD")
endfunction()

# Tests that take a device end in /N. The unit tests do not, and run once.
set(on_device "*/*-Large.*")
set(width_matters "*/*-Large.*:Math.*:Arithmetic.*:Waves.ASource*")
set(validation VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
  VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT)

set(spirv_dump ANYWARP_DUMP=${scratch}/spirv)

anywarp_suite(pocl pocl ${on_device})
anywarp_suite(pocl/12-workers pocl "Runtime.*:Soak.*" POCL_MAX_PTHREAD_COUNT=12)
anywarp_suite(lavapipe/8-lanes-validated lavapipe ${on_device} LP_NATIVE_VECTOR_WIDTH=256 ANYWARP_TEST_LANES=8 ${validation}
  ${spirv_dump})
anywarp_suite(lavapipe/4-lanes lavapipe ${width_matters} LP_NATIVE_VECTOR_WIDTH=128 ANYWARP_TEST_LANES=4 ${spirv_dump})
anywarp_suite(lavapipe/16-lanes lavapipe ${width_matters} LP_NATIVE_VECTOR_WIDTH=512 ANYWARP_TEST_LANES=16 ${spirv_dump})
anywarp_suite(cpu cpu "-Large.*")
if(TARGET anywarp-jit)
  # The GPUs' own kernels, compiled for each instruction set that the processor has.
  file(READ /proc/cpuinfo processor)
  set(language "Kernels.*:RandomKernels.*:VectorCode.*:Collectives.*:Bounds.*:Fragment.*:Arithmetic.*:Math.*:SmallFloat.*")
  anywarp_suite(compiled/16-lanes compiled16 ${on_device}:AnyLayout.*)
  anywarp_suite(compiled/checked cpu ${language}:Checked.*:Reduce.*:Axis.*:Scan.*:Gather.*:Histogram.* ANYWARP_CHECK=1)
  anywarp_suite(compiled/64-lanes compiled64 "RandomKernels.*:Collectives.*")
  if(processor MATCHES " avx2 ")
    anywarp_suite(compiled/avx2 cpu ${on_device}:AnyLayout.*:Meshes.* ANYWARP_CPU=avx2)
    anywarp_suite(compiled/sse2-4-lanes compiled4 ${language} ANYWARP_CPU=sse2)
  endif()
endif()
anywarp_suite(evaluator/32-lanes evaluator32 ${on_device} ANYWARP_DUMP=${scratch}/cuda)
anywarp_suite(evaluator/64-lanes evaluator64 ${on_device})
anywarp_suite(evaluator/checked evaluator32 ${on_device} ANYWARP_CHECK=1)
anywarp_suite(evaluator/weak-device weak ${on_device})
set(products "Cooperative.*:Fragment.*:Tiles.*:TileErrors.*:Gemm.*:Scaled.*:Conv.*:Attention.*")
anywarp_suite(cooperative/8-lanes cooperative8 ${products} ${spirv_dump})
anywarp_suite(cooperative/16-lanes cooperative16 ${products} ${spirv_dump})
# With more tests, for the SPIR-V of the features that lavapipe lacks.
anywarp_suite(cooperative/32-lanes cooperative32 ${products}:SharedWords.*:Kernels.*:SmallFloat.*:Collectives.* ${spirv_dump})
anywarp_suite(sim sim ${on_device} ANYWARP_INSPECT=off)
anywarp_suite(sim/budgets sim "Inspected.*" ANYWARP_THREADS=1)
foreach(card t4 a100 h100)
  anywarp_suite(sim/${card} sim "Strict.*:Tiles.*:TileErrors.*:Gemm.*:Scaled.*:Fragment.*:Conv.*:Attention.*" ANYWARP_SIM_GPU=${card}:4 ANYWARP_INSPECT=strict)
endforeach()
anywarp_suite(gpus gpus ${on_device})
anywarp_suite(large/gpus gpus "Large.*")
anywarp_suite(large/cpu cpu "Large.*")
anywarp_suite(large/soak gpus "Soak.*" ANYWARP_SOAK_OPS=100000)
set_tests_properties(large/gpus large/cpu large/soak PROPERTIES LABELS large RUN_SERIAL ON)
if(TARGET anywarp::mpi)
  add_test(NAME large/mpi COMMAND mpirun --allow-run-as-root --oversubscribe -n 2 $<TARGET_FILE:anywarp-mpi-tests> --gtest_filter=Large.*)
  set_tests_properties(large/mpi PROPERTIES LABELS large RUN_SERIAL ON ENVIRONMENT "${caches}")
endif()

set(program anywarp-driver-failures)
anywarp_suite(driver-failures/pocl pocl *)
anywarp_suite(driver-failures/lavapipe lavapipe * ${validation})
anywarp_suite(driver-failures/gpus gpus *)
anywarp_suite(driver-failures/cuda-stand-in cuda *StaysItsOwn*:*MemoryThatGoes*)  # These need no kernel's result.
set_tests_properties(driver-failures/cuda-stand-in PROPERTIES
  ENVIRONMENT_MODIFICATION "LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:anywarp-stand-in-driver>;ANYWARP_CACHE_DIR=set:off")

foreach(parser npy image ptx cameras cache tuning onnx)
  file(GLOB inputs CONFIGURE_DEPENDS fuzz/${parser}/*)
  add_test(NAME fuzz/${parser} COMMAND anywarp-fuzz ${inputs})
  set_tests_properties(fuzz/${parser} PROPERTIES ENVIRONMENT ANYWARP_FUZZ=${parser})
endforeach()

add_test(NAME cuda/clear-dump COMMAND ${CMAKE_COMMAND} -E rm -rf ${scratch}/cuda)
add_test(NAME cuda/compile COMMAND anywarp-compile-cuda ${scratch}/cuda ${scratch}/cuda-compiled)
set_tests_properties(cuda/clear-dump PROPERTIES FIXTURES_SETUP empty_dump)
set_tests_properties(evaluator/32-lanes PROPERTIES FIXTURES_REQUIRED empty_dump FIXTURES_SETUP dump)
set_tests_properties(cuda/compile PROPERTIES FIXTURES_REQUIRED dump SKIP_RETURN_CODE 77)
add_test(NAME cuda/compile-hopper COMMAND anywarp-compile-hopper ${scratch}/hopper)
set_tests_properties(cuda/compile-hopper PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "ANYWARP_CACHE_DIR=off;ANYWARP_TUNING_DIR=off"
  ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:anywarp-stand-in-driver>)

add_test(NAME spirv/clear-dump COMMAND ${CMAKE_COMMAND} -E rm -rf ${scratch}/spirv)
add_test(NAME spirv/validate COMMAND anywarp-validate-spirv ${scratch}/spirv)
set_tests_properties(spirv/clear-dump PROPERTIES FIXTURES_SETUP empty_spirv_dump)
set(print_spirv lavapipe/4-lanes lavapipe/8-lanes-validated lavapipe/16-lanes cooperative/8-lanes cooperative/16-lanes cooperative/32-lanes)
set_tests_properties(${print_spirv} PROPERTIES FIXTURES_REQUIRED empty_spirv_dump FIXTURES_SETUP spirv_dump)
set_tests_properties(spirv/validate PROPERTIES FIXTURES_REQUIRED spirv_dump SKIP_RETURN_CODE 77)

if(TARGET anywarp-python)
  set(networks ${CMAKE_CURRENT_SOURCE_DIR}/python/networks)
  add_test(NAME python/networks COMMAND ${Python_EXECUTABLE} -B -m pytest -q -rs -p no:cacheprovider ${networks})
  set_tests_properties(python/networks PROPERTIES COST 1000 ENVIRONMENT
    "${caches};PYTHONPATH=${PROJECT_BINARY_DIR}/python;ANYWARP_TEST_TARGET=cpu,pocl,lavapipe,sim;ANYWARP_INSPECT=strict")
  add_test(NAME python
    COMMAND ${Python_EXECUTABLE} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/python --ignore ${networks})
  set_tests_properties(python PROPERTIES ENVIRONMENT_MODIFICATION PYTHONUNBUFFERED=unset: ENVIRONMENT
    "${caches};PYTHONPATH=${PROJECT_BINARY_DIR}/python;ANYWARP_STAND_IN=$<TARGET_FILE_DIR:anywarp-stand-in-driver>")
  add_test(NAME python/sim-h100
    COMMAND ${Python_EXECUTABLE} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/python/test_tiles.py)
  set_tests_properties(python/sim-h100 PROPERTIES ENVIRONMENT
    "${caches};PYTHONPATH=${PROJECT_BINARY_DIR}/python;ANYWARP_TEST_TARGET=sim;ANYWARP_SIM_GPU=h100:4;ANYWARP_INSPECT=strict")
endif()

if(TARGET anywarp-cli)
  set(ANYWARP_TEST_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with NumPy and pytest")
  add_test(NAME programs COMMAND ${ANYWARP_TEST_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/programs)
  add_test(NAME inspect COMMAND ${ANYWARP_TEST_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/inspect)
  set_tests_properties(programs inspect PROPERTIES ENVIRONMENT "${caches};ANYWARP_BIN=$<TARGET_FILE_DIR:anywarp-cli>")
  list(JOIN MPI_CXX_INCLUDE_DIRS : mpi_includes)
  set_property(TEST programs APPEND PROPERTY ENVIRONMENT CXX=${CMAKE_CXX_COMPILER} ANYWARP_MPI_INCLUDES=${mpi_includes})
  add_test(NAME package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/check.sh installed ${PROJECT_BINARY_DIR})
endif()

# The longest start first, so that no core idles at the end.
foreach(test pocl python inspect programs cuda/compile lavapipe/8-lanes-validated)
  if(TEST ${test})
    set_tests_properties(${test} PROPERTIES COST 1000)
  endif()
endforeach()
