// Faster four-bit matrix products for llama.cpp, on processors with AVX-512.
// They round as llama.cpp's own do, so they change the time of a run and not its result.
// attention_avx512.cpp says how to build and load both files.
#include <immintrin.h>

#include <cstdint>
#include <vector>

// 32 values of each of 8 columns, and 32 values of each of 4 rows. Both interleave by 8 bytes.
struct Columns { uint16_t scale[8]; uint8_t nibbles[128]; };
struct Rows { uint16_t scale[4]; int8_t values[128]; };

constexpr int MOST_ROWS = 8, ROWS_AT_ONCE = 32;

// 32 values of one row. `offset` undoes the 8 that makes each weight unsigned.
struct Row { int32_t values[8]; float scale; int32_t offset; };

template <int N> static inline void dot_products(const __m512i *weights, const Row *rows, __m512i *dots) {
#ifdef __AVX512VNNI__
    for (int n = 0; n < N; n++) dots[n] = _mm512_set1_epi32(rows[n].offset);
#pragma GCC unroll 64
    for (int i = 0; i < 8 * N; i++)
        asm("vpdpbusd %2%{1to16%}, %1, %0"
            : "+v"(dots[i % N]) : "v"(weights[i / N]), "m"(rows[i % N].values[i / N]));
#else
    for (int n = 0; n < N; n++) {
        // 16 products of at most 15 * 127 fit in 16 bits.
        __m512i dot = _mm512_setzero_si512();
        for (int i = 0; i < 8; i++) {
            __m512i values = _mm512_set1_epi32(rows[n].values[i]);
            dot = _mm512_add_epi16(dot, _mm512_maddubs_epi16(weights[i], values));
        }
        dot = _mm512_madd_epi16(dot, _mm512_set1_epi16(1));
        dots[n] = _mm512_add_epi32(dot, _mm512_set1_epi32(rows[n].offset));
    }
#endif
}

// Multiply 16 columns by N rows.
template <int N>
static void tile(int blocks, const Columns *left, const Columns *right, const Row *rows,
                 float *out, size_t stride, __mmask16 stored) {
    const __m512i even = _mm512_set_epi32(30, 28, 26, 24, 22, 20, 18, 16, 14, 12, 10, 8, 6, 4, 2, 0);
    const __m512i odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
    const __m512i low = _mm512_set1_epi8(15), sign = _mm512_set1_epi8(char(0x88));
    __m512 sums[N] = {};
    for (int block = 0; block < blocks; block++) {
        for (int line = 0; line < 3; line++) {
            _mm_prefetch((const char *)(left + block + 12) + 64 * line, _MM_HINT_T0);
            _mm_prefetch((const char *)(right + block + 12) + 64 * line, _MM_HINT_T0);
        }
        __m512i weights[8];
        for (int i = 0; i < 4; i++) {
            __m512i a = _mm512_loadu_si512(left[block].nibbles + i / 2 * 64);
            __m512i b = _mm512_loadu_si512(right[block].nibbles + i / 2 * 64);
            __m512i both = _mm512_permutex2var_epi32(a, i % 2 ? odd : even, b) ^ sign;
            weights[i] = both & low;
            weights[i + 4] = _mm512_srli_epi16(both, 4) & low;
        }
        __m512 scales = _mm512_cvtph_ps(_mm256_loadu2_m128i(
            (const __m128i *)right[block].scale, (const __m128i *)left[block].scale));
        const Row *some = rows + block * MOST_ROWS;
        __m512i dots[N];
        dot_products<N>(weights, some, dots);
#pragma GCC unroll 8
        for (int n = 0; n < N; n++)
            sums[n] = _mm512_fmadd_ps(_mm512_cvtepi32_ps(dots[n]), scales * some[n].scale, sums[n]);
    }
    for (int n = 0; n < N; n++) _mm512_mask_storeu_ps(out + n * stride, stored, sums[n]);
}

static void unpack(const Rows &from, Row *rows) {
    const __m512i front = _mm512_loadu_si512(from.values), back = _mm512_loadu_si512(from.values + 64);
    for (int n = 0; n < 4; n++) {
        const __m512i places = _mm512_set_epi64(0, 0, 0, 0, 12 + n, 8 + n, 4 + n, n);
        const __m256i values = _mm512_castsi512_si256(_mm512_permutex2var_epi64(front, places, back));
        _mm256_storeu_si256((__m256i *)rows[n].values, values);
        const __m256i sums = _mm256_sad_epu8(values ^ _mm256_set1_epi8(char(128)), __m256i{});
        rows[n].offset = -8 * (sums[0] + sums[1] + sums[2] + sums[3] - 32 * 128);
        rows[n].scale = _cvtsh_ss(from.scale[n]);
    }
}

extern "C" void ggml_gemm_q4_0_8x8_q8_0(int size, float *out, size_t stride, const Columns *columns,
                                        const Rows *packed, int row_count, int column_count) {
    const int blocks = size / 32;
    thread_local std::vector<Row> room;
    room.resize(std::max<size_t>(room.size(), ROWS_AT_ONCE * blocks));
    Row *rows = room.data();
    for (int first = 0; first < row_count; first += ROWS_AT_ONCE) {
        const int count = std::min(ROWS_AT_ONCE, row_count - first);
        for (int n = 0; n < count; n += 4)
            for (int block = 0; block < blocks; block++)
                unpack(packed[(first + n) / 4 * blocks + block],
                       rows + (n / MOST_ROWS * blocks + block) * MOST_ROWS + n % MOST_ROWS);
        for (int column = 0; column < column_count; column += 16) {
            const bool is_whole = column + 16 <= column_count;
            const Columns *left = columns + column / 8 * blocks, *right = left + is_whole * blocks;
            for (int n = 0; n < count; n += MOST_ROWS)
                (count - n >= 8 ? tile<8> : tile<4>)(blocks, left, right, rows + n * blocks,
                    out + (first + n) * stride + column, stride, is_whole ? 0xffff : 0xff);
        }
    }
}
