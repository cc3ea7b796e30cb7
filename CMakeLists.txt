cmake_minimum_required(VERSION 3.20)
project(unbraid LANGUAGES CXX)

option(UNBRAID_WERROR "Treat warnings from our own code as errors" OFF)
option(UNBRAID_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)
# The cmeel-eigen wheel installs one level below the prefixes that the build backend passes.
list(TRANSFORM CMAKE_PREFIX_PATH APPEND "/cmeel.prefix" OUTPUT_VARIABLE eigen_hints)
find_package(Eigen3 3.4 CONFIG REQUIRED HINTS ${eigen_hints})

function(add_extension name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;FLAGS")
  pybind11_add_module(${name} NO_EXTRAS ${arg_SOURCES})
  target_include_directories(${name} PRIVATE cpp)
  target_link_libraries(${name} PRIVATE Eigen3::Eigen Threads::Threads)
  target_compile_definitions(${name} PRIVATE UNBRAID_MODULE=${name} EIGEN_DONT_PARALLELIZE)
  # Wide vectors never cross a module's boundary, so notes on their calling convention do not apply.
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wno-psabi -fno-math-errno ${arg_FLAGS})
  if(UNBRAID_WERROR)
    target_compile_options(${name} PRIVATE -Werror)
  endif()
  if(UNBRAID_SANITIZE)
    target_compile_options(${name} PRIVATE -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_link_options(${name} PRIVATE -fsanitize=address,undefined)
  endif()
  install(TARGETS ${name} DESTINATION unbraid/_core)
endfunction()

# One module per instruction set: mixed in one shared object, Eigen's inline symbols would collide.
function(add_kernels name)
  file(GLOB sources CONFIGURE_DEPENDS cpp/${name}/*.cpp cpp/bindings/${name}*.cpp)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    foreach(level ${ARGN})
      add_extension(_${name}_x86_64_${level} SOURCES ${sources} FLAGS -march=x86-64-${level})
    endforeach()
  endif()
  # A sanitized build takes long to compile, so it has only the modules that an import would pick.
  if(NOT (UNBRAID_SANITIZE AND TARGET _${name}_x86_64_v3))
    add_extension(_${name}_baseline SOURCES ${sources})
  endif()
endfunction()

if(UNBRAID_SANITIZE)
  # Optimising the instrumented bindings would take half of the build, and they hold no hot loop.
  file(GLOB binding_sources cpp/cpu.cpp cpp/bindings/*.cpp)
  set_source_files_properties(${binding_sources} PROPERTIES COMPILE_OPTIONS -O0)
endif()
add_extension(_cpu SOURCES cpp/cpu.cpp)
add_kernels(ancestry v3)
add_kernels(genotypes v3)
# Only the sampler is faster with AVX-512.
add_kernels(ica v3 v4)
if(TARGET _ica_x86_64_v4 AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12's own AVX-512 headers raise these. The other builds check the same code.
  target_compile_options(_ica_x86_64_v4 PRIVATE -Wno-uninitialized -Wno-maybe-uninitialized)
endif()
