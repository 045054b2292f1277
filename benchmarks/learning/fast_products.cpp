// Faster four-bit matrix products for llama.cpp, on processors with AVX2.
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
struct PlainRow { uint16_t scale; int8_t values[32]; };

// 32 values of one row. `offset` undoes the 8 that makes each weight unsigned.
struct Row { int32_t values[8]; float scale; int32_t offset; };

constexpr int ROWS_AT_ONCE = 32;

static inline void prefetch(const Columns *columns) {
    for (int line = 0; line < 3; line++) _mm_prefetch((const char *)columns + 64 * line, _MM_HINT_T0);
}

template <int TILE_ROWS>
static void multiply(int blocks, const Columns *columns, const Row *rows, int count, float *out,
                     size_t stride) {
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

static void unpack(__m256i values, uint16_t scale, Row &row) {
    _mm256_storeu_si256((__m256i *)row.values, values);
    const __m256i sums = _mm256_sad_epu8(values ^ _mm256_set1_epi8(char(128)), __m256i{});
    row.offset = -8 * (sums[0] + sums[1] + sums[2] + sums[3] - 32 * 128);
    row.scale = _cvtsh_ss(scale);
}

static void unpack(const Rows &from, Row *rows) {
    for (int n = 0; n < 4; n++) {
        int64_t parts[4];
        for (int i = 0; i < 4; i++) memcpy(parts + i, from.values + 32 * i + 8 * n, 8);
        unpack(__m256i{parts[0], parts[1], parts[2], parts[3]}, from.scale[n], rows[n]);
    }
}

static Row *room_for(size_t count) {
    thread_local std::vector<Row> room;
    room.resize(std::max(room.size(), count));
    return room.data();
}

extern "C" void ggml_gemm_q4_0_8x8_q8_0(int size, float *out, size_t stride, const Columns *columns,
                                        const Rows *packed, int row_count, int column_count) {
    const int blocks = size / 32;
    Row *rows = room_for(ROWS_AT_ONCE * blocks);
    for (int first = 0; first < row_count; first += ROWS_AT_ONCE) {
        const int count = std::min(ROWS_AT_ONCE, row_count - first);
        for (int n = 0; n < count; n += 4)
            for (int block = 0; block < blocks; block++)
                unpack(packed[(first + n) / 4 * blocks + block], rows + block * ROWS_AT_ONCE + n);
        for (int column = 0; column < column_count; column += 8)
            multiply<ROWS_AT_ONCE>(blocks, columns + column / 8 * blocks, rows, count,
                                   out + first * stride + column, stride);
    }
}

// llama.cpp calls this for one row at a time.
extern "C" void ggml_gemv_q4_0_8x8_q8_0(int size, float *out, size_t, const Columns *columns,
                                        const PlainRow *plain, int, int column_count) {
    const int blocks = size / 32;
    Row *row = room_for(blocks);
    for (int block = 0; block < blocks; block++)
        unpack(_mm256_loadu_si256((const __m256i *)plain[block].values), plain[block].scale, row[block]);
    for (int column = 0; column < column_count; column += 8)
        multiply<1>(blocks, columns + column / 8 * blocks, row, 1, out + column, 0);
}
