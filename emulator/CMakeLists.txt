find_package(Boost 1.81 CONFIG QUIET REQUIRED COMPONENTS url OPTIONAL_COMPONENTS process)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(pugixml REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(OpenSSL 3 REQUIRED)
pkg_check_modules(system REQUIRED IMPORTED_TARGET GLOBAL re2 libmnl)
# libslirp's pkg-config file would also demand GLib's headers, which nothing here needs.
find_library(slirp_library slirp REQUIRED)
find_library(isal_library isal REQUIRED)

# The shared libarchive loads libxml2, ICU and more, which costs every run a millisecond. Its tar and
# gzip code needs only zlib and libacl, so take just that where the static library allows.
find_package(LibArchive REQUIRED)
find_library(static_archive libarchive.a)
find_library(z_library z)
find_library(acl_library NAMES acl libacl.so.1)
set(archive_libraries LibArchive::LibArchive)
if(static_archive AND z_library AND acl_library)
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_LIBRARIES ${static_archive} ${z_library} ${acl_library} -Wl,--gc-sections)
  check_cxx_source_compiles("#include <archive.h>
    int main() { return archive_write_set_format_gnutar(0) + archive_read_extract(0, 0, 0); }"
    SMCLUSTER_SMALL_LIBARCHIVE)
  if(SMCLUSTER_SMALL_LIBARCHIVE)
    set(archive_libraries ${CMAKE_REQUIRED_LIBRARIES})
  endif()
endif()

add_library(emulator STATIC)
set_target_properties(emulator PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(folder common record job storage plan host supervise diagnose report run cli)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
  target_sources(emulator PRIVATE ${sources})
endforeach()
target_compile_definitions(emulator PUBLIC SMCLUSTER_VERSION="${PROJECT_VERSION}")
target_link_libraries(emulator PUBLIC launcher Boost::headers fmt::fmt nlohmann_json::nlohmann_json
                      CLI11::CLI11 pugixml::pugixml ${archive_libraries} PkgConfig::system
                      ${isal_library}
                      # Boost.Process became a compiled library in 1.86.
                      $<TARGET_NAME_IF_EXISTS:Boost::process>)
# RPATH, unlike RUNPATH, also finds the bundled libraries' own dependencies.
target_link_options(emulator INTERFACE LINKER:--as-needed LINKER:--disable-new-dtags)

add_executable(smcluster cli/main.cpp)
target_link_libraries(smcluster PRIVATE emulator)
set_target_properties(smcluster PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS smcluster DESTINATION bin)

file(GLOB api_sources CONFIGURE_DEPENDS serve/*.cpp)
list(FILTER api_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(api STATIC ${api_sources})
target_link_libraries(api PUBLIC emulator Boost::url OpenSSL::Crypto)
add_executable(smcluster-serve serve/main.cpp)
target_link_libraries(smcluster-serve PRIVATE api)
install(TARGETS smcluster-serve DESTINATION ${helpers})

add_subdirectory(guest)
add_dependencies(smcluster smcluster-launcher smcluster-preload)
