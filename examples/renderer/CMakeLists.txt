cmake_minimum_required(VERSION 3.20)
project(renderer LANGUAGES C CXX)

option(STATIC_BUFFER "Fault: format each entry's name in one static buffer" OFF)
option(CACHED_MACHINE "Fault: let all threads use one target machine" OFF)
option(LAZY_SETUP "Fault: fill a table at first use, with no guard" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)  # debug information gives ptxstress its file:line
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_program(LLVM_CONFIG llvm-config REQUIRED)
execute_process(COMMAND ${LLVM_CONFIG} --cmakedir OUTPUT_VARIABLE llvm_folder
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(LLVM REQUIRED CONFIG HINTS ${llvm_folder})
find_package(Threads REQUIRED)
llvm_map_components_to_libnames(llvm_static_libraries IRReader Passes NVPTXCodeGen)

# The renderer's compiler. Only shader.cpp sees LLVM's headers, and only compiler.cpp the faults.
add_library(compiler STATIC src/compiler.cpp src/shader.cpp)
target_include_directories(compiler SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_options(compiler PRIVATE $<$<NOT:$<BOOL:${LLVM_ENABLE_RTTI}>>:-fno-rtti>)
target_link_libraries(compiler PRIVATE ${llvm_static_libraries})
foreach(fault STATIC_BUFFER CACHED_MACHINE LAZY_SETUP)
  set_property(SOURCE src/compiler.cpp APPEND PROPERTY
               COMPILE_DEFINITIONS ${fault}=$<BOOL:${${fault}}>)
endforeach()

add_executable(renderer src/main.cpp)
target_link_libraries(renderer PRIVATE compiler Threads::Threads)

# All that ptxstress adds to the build: the same compiler behind one C function, and two tests.
find_path(PTXSTRESS_INCLUDE ptxstress.h HINTS ../../ptxstress/include REQUIRED)
add_library(shade MODULE src/compile_ptx.cpp)
target_include_directories(shade PRIVATE ${PTXSTRESS_INCLUDE})
target_link_libraries(shade PRIVATE compiler)
target_link_options(shade PRIVATE LINKER:--exclude-libs,ALL)  # keep this LLVM from meeting another

enable_testing()
add_test(NAME compiler-is-thread-safe
         COMMAND ptxstress run --llvm $<TARGET_FILE:shade>:compile_ptx ${PROJECT_SOURCE_DIR}/shaders)
add_test(NAME renderer-is-thread-safe
         COMMAND ptxstress exec -- $<TARGET_FILE:renderer> -j {threads} --dump-ptx {out}
                 ${PROJECT_SOURCE_DIR}/scene.txt)
