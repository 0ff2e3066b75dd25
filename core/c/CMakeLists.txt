# Gives the target `lapgate`, which cargo builds: add_subdirectory(), then target_link_libraries().
cmake_minimum_required(VERSION 3.20)
project(lapgate C)

set(LAPGATE_RUST_TARGET "" CACHE STRING "The chip's Rust target, such as thumbv6m-none-eabi. Empty for this computer")
set(LAPGATE_CARGO_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")
find_program(LAPGATE_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED NO_CMAKE_FIND_ROOT_PATH)

if(CMAKE_CROSSCOMPILING AND NOT LAPGATE_RUST_TARGET)
  message(FATAL_ERROR "Set LAPGATE_RUST_TARGET to the chip's Rust target, such as thumbv6m-none-eabi")
endif()

set(cargo_build "${LAPGATE_CARGO}" build --quiet --release --locked --target-dir "${LAPGATE_CARGO_DIR}")
if(LAPGATE_RUST_TARGET)
  list(APPEND cargo_build --target "${LAPGATE_RUST_TARGET}")
endif()
cmake_path(APPEND LAPGATE_CARGO_DIR ${LAPGATE_RUST_TARGET} release liblapgate.a OUTPUT_VARIABLE archive)
add_custom_target(lapgate_cargo ALL COMMAND ${cargo_build} BYPRODUCTS "${archive}"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" VERBATIM)

if(LAPGATE_RUST_TARGET MATCHES "-none-")
  # Rust brings its own memcpy, sqrt and soft floats, which would silently replace the program's.
  # So the library is linked with them here, and all but its own names are hidden.
  separate_arguments(flags NATIVE_COMMAND "${CMAKE_C_FLAGS}")
  add_custom_command(OUTPUT lapgate.o DEPENDS lapgate_cargo "${archive}" VERBATIM
    COMMAND "${CMAKE_C_COMPILER}" ${flags} -nostdlib -r -u lapgate_init "${archive}" -o whole.o
    COMMAND "${CMAKE_OBJCOPY}" --wildcard "--keep-global-symbol=lapgate_*"
      --remove-section=.llvmbc --remove-section=.llvmcmd --remove-section=.note.GNU-stack whole.o lapgate.o)
  add_library(lapgate STATIC "${CMAKE_CURRENT_BINARY_DIR}/lapgate.o")
  set_target_properties(lapgate PROPERTIES LINKER_LANGUAGE C)
else()
  find_package(Threads REQUIRED)
  add_library(lapgate INTERFACE)
  add_dependencies(lapgate lapgate_cargo)
  target_link_libraries(lapgate INTERFACE "${archive}" Threads::Threads ${CMAKE_DL_LIBS} m)
endif()
target_include_directories(lapgate INTERFACE include)
