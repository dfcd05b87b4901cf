# All are private to the library: a program that uses it needs none of them.
# The drivers are loaded at run time, so OpenCL and Vulkan contribute headers only.
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(Protobuf REQUIRED)
find_package(ONNX CONFIG REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(draco REQUIRED IMPORTED_TARGET draco)
pkg_check_modules(exif REQUIRED IMPORTED_TARGET libexif)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy libhwy-contrib)
pkg_check_modules(turbojpeg REQUIRED IMPORTED_TARGET libturbojpeg)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
find_path(ANYWARP_OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)
find_path(ANYWARP_VULKAN_INCLUDE_DIR vulkan/vulkan_core.h REQUIRED)
find_path(ANYWARP_SPIRV_INCLUDE_DIR spirv/unified1/spirv.h REQUIRED)

# With it, a NativeKernel may be GLSL. Its package uses SPIRV-Tools without looking for it.
if(ANYWARP_USE_GLSLANG)
  find_package(SPIRV-Tools-opt CONFIG QUIET)
  if(SPIRV-Tools-opt_FOUND)
    find_package(glslang CONFIG QUIET)
  endif()
endif()

# With it, the cpu device compiles its kernels. Its package matches one major version at a time.
foreach(major RANGE 19 23)
  if(ANYWARP_USE_LLVM AND NOT LLVM_FOUND)
    find_package(LLVM ${major}.1 CONFIG QUIET HINTS /usr/lib/llvm-${major})
  endif()
endforeach()

# With it, anywarp::mpi is built too.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
