file(GLOB sources CONFIGURE_DEPENDS support/*.cpp contract/*.cpp plan/*.cpp run/*.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(launcher STATIC ${sources})
target_link_libraries(launcher PUBLIC Threads::Threads)

# It starts once for each host, and should run in any image: so it needs glibc alone.
add_executable(smcluster-launcher run/main.cpp)
target_link_libraries(smcluster-launcher PRIVATE launcher)
target_link_options(smcluster-launcher PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections,--as-needed)
install(TARGETS smcluster-launcher DESTINATION ${helpers})
