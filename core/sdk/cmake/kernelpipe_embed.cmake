# Run as a script: writes the files in `paths`, under `names`, into the C++ source `output`.
set(code "#include <kernelpipe/jit.hpp>\n\nstd::vector<kp::Source> kp::embedded_sources() {\n  return {\n")
foreach(name path IN ZIP_LISTS names paths)
  file(READ ${path} text)
  string(APPEND code "{\"${name}\", R\"kp_embedded(${text})kp_embedded\"},\n")
endforeach()
file(WRITE ${output} "${code}  };\n}\n")
