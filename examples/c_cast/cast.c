/* Two casts from float32 to bfloat16, on bit patterns. */
#include <stddef.h>
#include <stdint.h>

static uint16_t round_to_nearest_even(uint32_t x) { return (uint16_t)((x + 0x7FFF + (x >> 16 & 1)) >> 16); }

void to_bfloat16(const uint32_t *in, uint16_t *out, size_t count) {
    for (size_t i = 0; i < count; i++) {
        int is_nan = (in[i] & 0x7FFFFFFF) > 0x7F800000;
        out[i] = is_nan ? (uint16_t)(in[i] >> 16 | 0x40) : round_to_nearest_even(in[i]);
    }
}

/* The common short cut. It turns some NaNs into infinities and others into zeros. */
void to_bfloat16_unchecked(const uint32_t *in, uint16_t *out, size_t count) {
    for (size_t i = 0; i < count; i++) out[i] = round_to_nearest_even(in[i]);
}
