/* One scalar SSE, FMA or F16C instruction for each element, with its flags in softfloat's order. */
#include <immintrin.h>
#include <stdint.h>

static uint8_t flags_of(unsigned csr) {
    return (csr >> 5 & 1) | (csr >> 4 & 1) << 1 | (csr >> 3 & 1) << 2 | (csr >> 2 & 1) << 3 | (csr & 1) << 4;
}

/* `control` holds the rounding and flush bits of MXCSR. The instruction reads x, y and z and writes x or n. */
#define DEFINE(name, instruction, result)                                                                \
    void name(long count, unsigned control, uint64_t *a, uint64_t *b, uint64_t *c, uint64_t *out,        \
              uint8_t *flags) {                                                                          \
        unsigned saved = _mm_getcsr(), clean = 0x1F80 | control, after;                                  \
        for (long i = 0; i < count; i++) {                                                               \
            __m128i x = _mm_cvtsi64_si128(a[i]), y = _mm_cvtsi64_si128(b[i]), z = _mm_cvtsi64_si128(c[i]); \
            uint64_t n = 0;                                                                              \
            __asm__ volatile("ldmxcsr %[clean];" instruction "; stmxcsr %[after]"                        \
                             : [x] "+x"(x), [n] "+r"(n), [after] "=m"(after)                             \
                             : [y] "x"(y), [z] "x"(z), [clean] "m"(clean));                              \
            out[i] = result;                                                                             \
            flags[i] = flags_of(after);                                                                  \
        }                                                                                                \
        _mm_setcsr(saved);                                                                               \
    }

#define FLOAT(name, instruction) DEFINE(name, instruction, _mm_cvtsi128_si64(x))
#define FAMILY(fmt, suffix)                                      \
    FLOAT(add_##fmt, "add" suffix " %[y], %[x]")                 \
    FLOAT(sub_##fmt, "sub" suffix " %[y], %[x]")                 \
    FLOAT(mul_##fmt, "mul" suffix " %[y], %[x]")                 \
    FLOAT(div_##fmt, "div" suffix " %[y], %[x]")                 \
    FLOAT(sqrt_##fmt, "sqrt" suffix " %[x], %[x]")               \
    FLOAT(round_to_integral_##fmt, "round" suffix " $4, %[x], %[x]") \
    FLOAT(fma_##fmt, "vfmadd132" suffix " %[y], %[z], %[x]")     \
    DEFINE(to_int_##fmt##_i32, "cvt" suffix "2si %[x], %k[n]", n) \
    DEFINE(to_int_##fmt##_i64, "cvt" suffix "2si %[x], %q[n]", n)

FAMILY(f32, "ss")
FAMILY(f64, "sd")
FLOAT(convert_f64_f32, "cvtsd2ss %[x], %[x]")
FLOAT(convert_f32_f64, "cvtss2sd %[x], %[x]")
FLOAT(convert_f32_f16, "vcvtps2ph $4, %[x], %[x]")

int supported(void) { return __builtin_cpu_supports("fma") && __builtin_cpu_supports("avx2"); }
