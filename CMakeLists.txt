cmake_minimum_required(VERSION 3.22)
project(smcluster VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Run a multi-host SageMaker training job on one machine")

option(SMCLUSTER_TESTS "Build the tests and the benchmark's helpers" OFF)
option(SMCLUSTER_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(SMCLUSTER_WERROR "Treat warnings as errors" OFF)
# Most of a file's time goes to the libraries' headers, so each folder is compiled as one.
option(CMAKE_UNITY_BUILD "Compile each target's files together" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers $<$<BOOL:${SMCLUSTER_WERROR}>:-Werror>)
# GCC 12 reports overlaps that cannot happen inside std::string (GCC bug 105651).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
if(SMCLUSTER_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      $<$<CXX_COMPILER_ID:Clang>:-fsanitize=fuzzer-no-link>)
  add_link_options(-fsanitize=address,undefined)
endif()

# The build tree has the installed layout, so smcluster finds its helpers in one way only.
set(helpers libexec/smcluster)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${helpers})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${helpers})

find_package(Threads REQUIRED)
add_subdirectory(launcher)
add_subdirectory(emulator)
add_subdirectory(packaging)
if(SMCLUSTER_TESTS)
  add_subdirectory(tests)
endif()
