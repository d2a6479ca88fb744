# Runs at install time. Copies the libraries in `loaded`, and all that they and `binaries` link,
# into `folder`. ldd finds them, because it searches exactly as the loader does.
cmake_policy(VERSION 3.25)

function(kernelpipe_bundle folder binaries loaded)
  # Every machine has its own C library. Its C++ library stays too, if we were built against it: an
  # older copy of ours would shut out plugins from newer compilers.
  set(c_library "/(ld-linux[^/]*|lib(c|m|mvec|dl|rt|pthread|resolv|util|cuda))\\.so[^/]*$")
  set(system_cxx_library "^(/usr)?/lib[^ ]*/lib(stdc\\+\\+|gcc_s)\\.so")

  set(libraries ${loaded})
  foreach(binary IN LISTS binaries loaded)
    execute_process(COMMAND ldd "${binary}" OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
    if(listing MATCHES "([^\t\n]+) => not found")
      message(FATAL_ERROR "${binary} needs ${CMAKE_MATCH_1}, which the loader cannot find")
    endif()
    string(REGEX MATCHALL "=> /[^\n]+ \\(0x" found "${listing}")
    list(TRANSFORM found REPLACE "^=> (.*) \\(0x$" "\\1")
    list(APPEND libraries ${found})
  endforeach()
  list(FILTER libraries EXCLUDE REGEX "${c_library}|${system_cxx_library}")

  set(names)
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    if(NOT name IN_LIST names)
      list(APPEND names ${name})
      file(REAL_PATH "${library}" real)
      file(INSTALL "${real}" DESTINATION "${CMAKE_INSTALL_PREFIX}/${folder}" TYPE FILE RENAME ${name})
    endif()
  endforeach()
  set(CMAKE_INSTALL_MANIFEST_FILES "${CMAKE_INSTALL_MANIFEST_FILES}" PARENT_SCOPE)
endfunction()

# In a Python process, a library of the same name may be loaded already, and be too old; or ours
# would stand in for one that another module wants. So ours get other names. The unwinder must be the
# process's one, plugins link the CUDA runtime, and OpenBLAS is opened by name.
function(kernelpipe_make_private folder patchelf)
  set(top "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
  file(REMOVE "${top}/${folder}/libgcc_s.so.1")
  file(GLOB names RELATIVE "${top}/${folder}" "${top}/${folder}/*")
  list(FILTER names EXCLUDE REGEX "^lib(cudart|openblas)\\.")
  set(replacements)
  foreach(name IN LISTS names)
    string(REGEX REPLACE "^lib" "libkp_" private ${name})
    file(RENAME "${top}/${folder}/${name}" "${top}/${folder}/${private}")
    execute_process(COMMAND "${patchelf}" --set-soname ${private} "${top}/${folder}/${private}"
                    COMMAND_ERROR_IS_FATAL ANY)
    list(APPEND replacements --replace-needed ${name} ${private})
  endforeach()

  file(GLOB_RECURSE binaries "${top}/*.so" "${top}/*.so.*")
  list(FILTER binaries EXCLUDE REGEX "/libcudart[^/]*$")
  foreach(binary IN LISTS binaries ITEMS "${top}/bin/kernelpipe")
    execute_process(COMMAND "${patchelf}" ${replacements} "${binary}" COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
endfunction()
