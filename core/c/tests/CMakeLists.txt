# Programs for this computer, which tests/e2e/c.test.js runs.
cmake_minimum_required(VERSION 3.20)
project(tests C CXX)
add_subdirectory(.. lapgate)

set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 11)
add_compile_options(-Wall -Wextra -Wpedantic -Werror)
link_libraries(lapgate)
add_executable(calls calls.c)
add_executable(replay replay.cpp)
