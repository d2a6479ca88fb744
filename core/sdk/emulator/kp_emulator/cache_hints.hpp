// Loads and stores that tell a GPU's caches what to keep. Here they are plain ones.
#pragma once

#include <kp_emulator/hooks.hpp>
#include <type_traits>

#define KP_LOAD(name)                  \
  template <class T>                   \
  KP_INLINE T name(const T* address) { \
    return *address;                   \
  }
#define KP_STORE(name)                                             \
  template <class T>                                               \
  KP_INLINE void name(T* address, std::type_identity_t<T> value) { \
    *address = value;                                              \
  }

KP_LOAD(__ldg)
KP_LOAD(__ldca)
KP_LOAD(__ldcg)
KP_LOAD(__ldcs)
KP_LOAD(__ldcv)
KP_LOAD(__ldlu)
KP_STORE(__stcg)
KP_STORE(__stcs)
KP_STORE(__stwb)
KP_STORE(__stwt)
#undef KP_LOAD
#undef KP_STORE
