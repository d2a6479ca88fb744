// The intrinsics of integers and their bits.
#pragma once

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }

inline unsigned long long __brevll(unsigned long long x) {
  unsigned long long reversed = 0;
  for (int bit = 0; bit < 64; ++bit) reversed = reversed << 1U | (x >> bit & 1U);
  return reversed;
}
inline unsigned __brev(unsigned x) { return static_cast<unsigned>(__brevll(x) >> 32U); }

inline unsigned umin(unsigned a, unsigned b) { return a < b ? a : b; }
inline unsigned umax(unsigned a, unsigned b) { return a > b ? a : b; }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffffU) * (b & 0xffffffU); }
inline int __mul24(int a, int b) { return static_cast<int>(1LL * (a << 8 >> 8) * (b << 8 >> 8)); }
inline unsigned __umulhi(unsigned a, unsigned b) {
  return static_cast<unsigned>((1ULL * a * b) >> 32U);
}
inline int __mulhi(int a, int b) { return static_cast<int>((1LL * a * b) >> 32); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned long long>(__uint128_t{a} * b >> 64U);
}
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) {
  return sum + (a > b ? a - b : b - a);
}
inline unsigned __sad(int a, int b, unsigned sum) {
  return sum + (a > b ? 0U + a - b : 0U + b - a);
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((1ULL * high << 32U | low) >> (shift & 31U));
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((1ULL * high << 32U | low) << (shift & 31U) >> 32U);
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const unsigned long long bytes = 1ULL * high << 32U | low;
  unsigned picked = 0;
  for (unsigned i = 0; i < 4; ++i)
    picked |= (bytes >> 8 * (selector >> 4 * i & 7U) & 0xffU) << 8 * i;
  return picked;
}

inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
  for (unsigned at = 0; at < 32; at += 8) sum += (a >> at & 0xffU) * (b >> at & 0xffU);
  return sum;
}
inline int __dp4a(int a, int b, int sum) {
  unsigned total = sum;
  for (int at = 24; at >= 0; at -= 8) total += (a << at >> 24) * (b << at >> 24);
  return static_cast<int>(total);
}
