// CUDA's vector types, with its alignments.
#pragma once

// NOLINTBEGIN(bugprone-macro-parentheses)
#define KP_VECTORS(name, T)                                                     \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                            \
  struct name##3 { T x, y, z; };                                                \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                    \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }            \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
// NOLINTEND(bugprone-macro-parentheses)

KP_VECTORS(char, signed char)
KP_VECTORS(uchar, unsigned char)
KP_VECTORS(short, short)
KP_VECTORS(ushort, unsigned short)
KP_VECTORS(int, int)
KP_VECTORS(uint, unsigned)
KP_VECTORS(long, long)
KP_VECTORS(ulong, unsigned long)
KP_VECTORS(longlong, long long)
KP_VECTORS(ulonglong, unsigned long long)
KP_VECTORS(float, float)
KP_VECTORS(double, double)
#undef KP_VECTORS

struct dim3 {
  unsigned x, y, z;

  constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1)
      : x(width), y(height), z(depth) {}
  constexpr dim3(uint3 size) : dim3(size.x, size.y, size.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};
