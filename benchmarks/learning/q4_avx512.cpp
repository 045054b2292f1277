// Faster four-bit matrix products for llama.cpp, on processors with AVX-512.
// They round as llama.cpp's own do, so they change the time of a run and not its result.
//
//     g++ -O3 -march=native -shared -fPIC q4_avx512.cpp -o q4.so
//     LD_PRELOAD=./q4.so llama-server ...
#include <immintrin.h>

#include <cstdint>
#include <cstring>
#include <vector>

// 32 values of each of 8 columns, and 32 values of each of N rows. Both interleave by 8 bytes.
struct Columns { uint16_t scale[8]; uint8_t nibbles[128]; };
template <int N> struct Rows { uint16_t scale[N]; int8_t values[32 * N]; };

// 32 values of one row. `offset` undoes the 8 that makes each weight unsigned.
struct Row { int32_t values[8]; float scale; int32_t offset; };

static inline __m512i dot_products(const __m512i *weights, const Row &row) {
#ifdef __AVX512VNNI__
    __m512i dot = _mm512_set1_epi32(row.offset);
    for (int i = 0; i < 8; i++)
        dot = _mm512_dpbusd_epi32(dot, weights[i], _mm512_set1_epi32(row.values[i]));
    return dot;
#else
    // 16 products of at most 15 * 127 fit in 16 bits.
    __m512i dot = _mm512_setzero_si512();
    for (int i = 0; i < 8; i++) {
        __m512i values = _mm512_set1_epi32(row.values[i]);
        dot = _mm512_add_epi16(dot, _mm512_maddubs_epi16(weights[i], values));
    }
    dot = _mm512_madd_epi16(dot, _mm512_set1_epi16(1));
    return _mm512_add_epi32(dot, _mm512_set1_epi32(row.offset));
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
#pragma GCC unroll 16
        for (int n = 0; n < N; n++) {
            const Row &row = rows[n * blocks + block];
            __m512i dot = dot_products(weights, row);
            sums[n] = _mm512_fmadd_ps(_mm512_cvtepi32_ps(dot), scales * row.scale, sums[n]);
        }
    }
    for (int n = 0; n < N; n++) _mm512_mask_storeu_ps(out + n * stride, stored, sums[n]);
}

template <int N>
static void multiply(int size, float *out, size_t stride, const Columns *columns,
                     const Rows<N> *packed, int row_count, int column_count) {
    const int blocks = size / 32, most_rows = 32;
    thread_local std::vector<Row> rows;
    rows.resize(most_rows * blocks);
    for (int first = 0; first < row_count; first += most_rows) {
        const int count = std::min(most_rows, row_count - first);
        for (int n = 0; n < count; n++) {
            for (int block = 0; block < blocks; block++) {
                const Rows<N> &from = packed[(first + n) / N * blocks + block];
                Row &row = rows[n * blocks + block];
                for (int i = 0; i < 4; i++)
                    memcpy(row.values + 2 * i, from.values + 8 * (i * N + n % N), 8);
                row.scale = _cvtsh_ss(from.scale[n % N]);
                row.offset = 0;
                for (int i = 0; i < 32; i++) row.offset -= 8 * ((const int8_t *)row.values)[i];
            }
        }
        for (int column = 0; column < column_count; column += 16) {
            const bool is_whole = column + 16 <= column_count;
            const Columns *left = columns + column / 8 * blocks, *right = left + is_whole * blocks;
            for (int n = 0; n < count;) {
                const int step = count - n >= 8 ? 8 : N;
                (step == 8 ? tile<8> : tile<N>)(blocks, left, right, &rows[n * blocks],
                    out + (first + n) * stride + column, stride, is_whole ? 0xffff : 0xff);
                n += step;
            }
        }
    }
}

extern "C" void ggml_gemm_q4_0_8x8_q8_0(int size, float *out, size_t stride, const Columns *columns,
                                        const Rows<4> *rows, int row_count, int column_count) {
    multiply(size, out, stride, columns, rows, row_count, column_count);
}

extern "C" void ggml_gemv_q4_0_8x8_q8_0(int size, float *out, size_t stride, const Columns *columns,
                                        const Rows<1> *rows, int row_count, int column_count) {
    multiply(size, out, stride, columns, rows, row_count, column_count);
}
