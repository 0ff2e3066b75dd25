# A logger for QEMU's mps2-an386, a Cortex-M4F.
cmake_minimum_required(VERSION 3.20)
set(CMAKE_TOOLCHAIN_FILE "${CMAKE_CURRENT_SOURCE_DIR}/cortex-m4f.cmake")
project(logger C)

set(LAPGATE_RUST_TARGET thumbv7em-none-eabihf CACHE STRING "")
add_subdirectory(.. lapgate)

add_executable(logger.elf main.c board.c)
target_compile_options(logger.elf PRIVATE -std=c11 -Os -Wall -Wextra -Werror)
target_link_libraries(logger.elf PRIVATE lapgate)
# The emulated board is all RAM, so the default linker script serves. newlib prints through semihosting.
target_link_options(logger.elf PRIVATE --specs=nano.specs --specs=rdimon.specs
  LINKER:--gc-sections,--undefined=vectors,--section-start=.vectors=0)
