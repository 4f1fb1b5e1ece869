add_subdirectory(nvidia_smi)
add_subdirectory(preload)

# The build tree has the installed layout.
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} python/*.py)
foreach(module IN LISTS modules)
  configure_file(${module} ${PROJECT_BINARY_DIR}/${helpers}/${module} COPYONLY)
endforeach()
install(DIRECTORY python DESTINATION ${helpers} FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)
