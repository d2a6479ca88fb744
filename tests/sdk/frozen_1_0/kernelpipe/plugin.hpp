// Include this in one file of a plugin, and name the plugin there. Other files need declare.hpp.
#pragma once

#include <kernelpipe/declare.hpp>
#include <kernelpipe/detail/export.hpp>

#define KERNELPIPE_PLUGIN(name, version)                               \
  extern "C" const kp_plugin* kernelpipe_plugin(const kp_host* host) { \
    return kp::detail::export_plugin(host, name, version);             \
  }
