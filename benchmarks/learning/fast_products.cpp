// Faster four-bit matrix products for llama.cpp, on processors with AVX2 or AVX-512 VNNI.
// They round as llama.cpp's own do, so they change the time of a run and not its result.
//
//     g++ -O3 -march=native -shared -fPIC fast_products.cpp -o fast.so
//     LD_PRELOAD=./fast.so llama-server ...
#include <immintrin.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

// 32 values of each of 8 columns, and 32 values of each of 4 rows. Both interleave by 8 bytes.
struct Columns { uint16_t scale[8]; uint8_t nibbles[128]; };
struct Rows { uint16_t scale[4]; int8_t values[128]; };

// 32 values of one row. `offset` undoes the 8 that makes each weight unsigned.
struct Row { int32_t values[8]; float scale; int32_t offset; };

constexpr int ROWS_AT_ONCE = 32;

static inline void prefetch(const Columns *columns) {
    for (int line = 0; line < 3; line++) _mm_prefetch((const char *)columns + 64 * line, _MM_HINT_T0);
}

#ifdef __AVX512VNNI__
constexpr int TILE_ROWS = 8, TILE_COLUMNS = 16;

template <int N>
static void tile(int blocks, const Columns *left, bool is_whole, const Row *rows, float *out,
                 size_t stride) {
    const Columns *right = left + is_whole * blocks;
    const __m512i even = _mm512_set_epi32(30, 28, 26, 24, 22, 20, 18, 16, 14, 12, 10, 8, 6, 4, 2, 0);
    const __m512i odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
    const __m512i low = _mm512_set1_epi8(15), sign = _mm512_set1_epi8(char(0x88));
    __m512 sums[N] = {};
    for (int block = 0; block < blocks; block++) {
        prefetch(left + block + 12);
        prefetch(right + block + 12);
        __m512i weights[8], dots[N];
        for (int i = 0; i < 4; i++) {
            __m512i a = _mm512_loadu_si512(left[block].nibbles + i / 2 * 64);
            __m512i b = _mm512_loadu_si512(right[block].nibbles + i / 2 * 64);
            __m512i both = _mm512_permutex2var_epi32(a, i % 2 ? odd : even, b) ^ sign;
            weights[i] = both & low;
            weights[i + 4] = _mm512_srli_epi16(both, 4) & low;
        }
        __m512 scales = _mm512_cvtph_ps(_mm256_loadu2_m128i(
            (const __m128i *)right[block].scale, (const __m128i *)left[block].scale));
        const Row *some = rows + block * TILE_ROWS;
        for (int n = 0; n < N; n++) dots[n] = _mm512_set1_epi32(some[n].offset);
#pragma GCC unroll 64
        for (int i = 0; i < 8 * N; i++)
            asm("vpdpbusd %2%{1to16%}, %1, %0"
                : "+v"(dots[i % N]) : "v"(weights[i / N]), "m"(some[i % N].values[i / N]));
#pragma GCC unroll 8
        for (int n = 0; n < N; n++)
            sums[n] = _mm512_fmadd_ps(_mm512_cvtepi32_ps(dots[n]), scales * some[n].scale, sums[n]);
    }
    for (int n = 0; n < N; n++) _mm512_mask_storeu_ps(out + n * stride, is_whole ? 0xffff : 0xff, sums[n]);
}

static void multiply(int blocks, const Columns *columns, bool is_whole, const Row *rows, int count,
                     float *out, size_t stride) {
    (count >= 8 ? tile<8> : tile<4>)(blocks, columns, is_whole, rows, out, stride);
}
#else
constexpr int TILE_ROWS = ROWS_AT_ONCE, TILE_COLUMNS = 8;

static void multiply(int blocks, const Columns *columns, bool, const Row *rows, int count,
                     float *out, size_t stride) {
    const __m256i low = _mm256_set1_epi8(15), sign = _mm256_set1_epi8(char(0x88));
    // The shuffles below leave the columns in this order.
    const __m256i order = _mm256_setr_epi32(0, 1, 4, 5, 2, 3, 6, 7);
    __m256 sums[TILE_ROWS] = {};
    for (int block = 0; block < blocks; block++) {
        prefetch(columns + block + 12);
        __m256i weights[8];
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) {
            const float *from = (const float *)(columns[block].nibbles + i / 2 * 64);
            __m256 a = _mm256_loadu_ps(from), b = _mm256_loadu_ps(from + 8);
            __m256i both = __m256i(i % 2 ? _mm256_shuffle_ps(a, b, 0xdd) : _mm256_shuffle_ps(a, b, 0x88));
            weights[i] = (both ^ sign) & low;
            weights[i + 4] = _mm256_srli_epi16(both ^ sign, 4) & low;
        }
        const __m256 scales = _mm256_permutevar8x32_ps(
            _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)columns[block].scale)), order);
#pragma GCC unroll 2
        for (int n = 0; n < count; n++) {
            const Row &row = rows[block * TILE_ROWS + n];
            // 16 products of at most 15 * 127 fit in 16 bits.
            __m256i dot = _mm256_setzero_si256();
#pragma GCC unroll 8
            for (int i = 0; i < 8; i++)
                dot = _mm256_add_epi16(dot, _mm256_maddubs_epi16(weights[i], _mm256_set1_epi32(row.values[i])));
            dot = _mm256_add_epi32(_mm256_madd_epi16(dot, _mm256_set1_epi16(1)), _mm256_set1_epi32(row.offset));
            sums[n] = _mm256_fmadd_ps(_mm256_cvtepi32_ps(dot), scales * row.scale, sums[n]);
        }
    }
    for (int n = 0; n < count; n++) _mm256_storeu_ps(out + n * stride, _mm256_permutevar8x32_ps(sums[n], order));
}
#endif

static void unpack(const Rows &from, Row *rows) {
    for (int n = 0; n < 4; n++) {
        int64_t parts[4];
        for (int i = 0; i < 4; i++) memcpy(parts + i, from.values + 32 * i + 8 * n, 8);
        const __m256i values = {parts[0], parts[1], parts[2], parts[3]};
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
                       rows + (n / TILE_ROWS * blocks + block) * TILE_ROWS + n % TILE_ROWS);
        for (int column = 0; column < column_count; column += TILE_COLUMNS)
            for (int n = 0; n < count; n += TILE_ROWS)
                multiply(blocks, columns + column / 8 * blocks, column + TILE_COLUMNS <= column_count,
                         rows + n * blocks, count - n, out + (first + n) * stride + column, stride);
    }
}
