// Faster attention for llama.cpp with `-fa on`, on processors with AVX-512. It sums in 32 bits
// where llama.cpp sums in 16, so the last digits differ. Other shapes go to llama.cpp's own code.
//
//     g++ -O3 -march=native -shared -fPIC -I LLAMA/ggml/include *_avx512.cpp -o fast.so
//     LD_PRELOAD=./fast.so llama-server -fa on ...
#include <dlfcn.h>
#include <immintrin.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "ggml.h"

// The 16 lanes of a vector are 4 tokens by the 4 heads that share their keys.
constexpr int WIDTH = 128, HEADS = 4, TOKENS = 4, KEYS = 32, TILES = 16;

struct Thread { int index, count; };
struct Tile { __m512 query[WIDTH], sum[WIDTH], highest, total; };
struct Chunk { alignas(64) float keys[KEYS][WIDTH], values[KEYS][WIDTH]; };

template <class T> static T *row(const ggml_tensor *tensor, int second, int third) {
    return (T *)((char *)tensor->data + second * tensor->nb[1] + third * tensor->nb[2]);
}

static __m512 exponential(__m512 x) {
    x = _mm512_max_ps(x, _mm512_set1_ps(-200));
    const __m512 whole = _mm512_roundscale_ps(x * 1.44269504f, 0);
    const __m512 rest = x - whole * 0.693359375f + whole * 2.12194440e-4f;
    __m512 series = _mm512_set1_ps(1);
    for (int n = 7; n > 0; n--) series = series * (rest * (1.f / n)) + 1.f;
    return _mm512_scalef_ps(series, whole);
}

static void widen(const uint16_t *from, float *to) {
    for (int d = 0; d < WIDTH; d += 16)
        _mm512_store_ps(to + d, _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)(from + d))));
}

// Add one chunk of keys to a running softmax.
static void attend(Tile &tile, const Chunk &chunk, const float (*mask)[TOKENS]) {
    const __m512i token = _mm512_set_epi32(3, 3, 3, 3, 2, 2, 2, 2, 1, 1, 1, 1, 0, 0, 0, 0);
    __m512 weights[KEYS], highest = tile.highest;
    for (int first = 0; first < KEYS; first += 16) {
        __m512 dots[16] = {};
        for (int d = 0; d < WIDTH; d++)
#pragma GCC unroll 16
            for (int j = 0; j < 16; j++) dots[j] += tile.query[d] * chunk.keys[first + j][d];
        for (int j = 0; j < 16; j++) {
            const __m512 four = _mm512_castps128_ps512(_mm_loadu_ps(mask[first + j]));
            weights[first + j] = dots[j] + _mm512_permutexvar_ps(token, four);
            highest = _mm512_max_ps(highest, weights[first + j]);
        }
    }
    const __m512 fade = exponential(tile.highest - highest);
    tile.highest = highest;
    tile.total *= fade;
    for (__m512 &weight : weights) tile.total += weight = exponential(weight - highest);
    for (int first = 0; first < WIDTH; first += 16) {
        __m512 sums[16];
        for (int d = 0; d < 16; d++) sums[d] = tile.sum[first + d] * fade;
        for (int j = 0; j < KEYS; j++)
#pragma GCC unroll 16
            for (int d = 0; d < 16; d++) sums[d] += weights[j] * chunk.values[j][first + d];
        for (int d = 0; d < 16; d++) tile.sum[first + d] = sums[d];
    }
}

// Do up to TILES * TOKENS tokens of the heads that share one head of keys.
static void attend_all(ggml_tensor *out, int head, int start, int count) {
    const ggml_tensor *q = out->src[0], *k = out->src[1], *v = out->src[2], *mask = out->src[3];
    const float scale = ((const float *)out->op_params)[0];
    const int tile_count = (count + TOKENS - 1) / TOKENS;
    auto token_of = [&](int n) { return start + std::min(n, count - 1); };
    thread_local std::vector<Tile> tiles(TILES);
    for (int t = 0; t < tile_count; t++) {
        tiles[t] = Tile();
        tiles[t].highest = _mm512_set1_ps(-1e30f);
        for (int lane = 0; lane < 16; lane++) {
            const int token = token_of(t * TOKENS + lane / HEADS);
            const float *query = row<float>(q, token, head * HEADS + lane % HEADS);
            for (int d = 0; d < WIDTH; d++) tiles[t].query[d][lane] = query[d] * scale;
        }
    }
    Chunk chunk;
    for (int first = 0; first < k->ne[1]; first += KEYS) {
        bool is_loaded = false;
        for (int t = 0; t < tile_count; t++) {
            float shown[KEYS][TOKENS];
            bool is_seen = false;
            for (int n = 0; n < TOKENS; n++) {
                const uint16_t *marks = row<uint16_t>(mask, token_of(t * TOKENS + n), 0) + first;
                for (int j = 0; j < KEYS; j++) {
                    shown[j][n] = marks[j] ? -INFINITY : 0;
                    is_seen |= !marks[j];
                }
            }
            if (!is_seen) continue;
            for (int j = 0; j < KEYS && !is_loaded; j++) {
                widen(row<uint16_t>(k, first + j, head), chunk.keys[j]);
                widen(row<uint16_t>(v, first + j, head), chunk.values[j]);
            }
            is_loaded = true;
            attend(tiles[t], chunk, shown);
        }
    }
    for (int n = 0; n < count * HEADS; n++) {
        const Tile &tile = tiles[n / 16];
        float *result = row<float>(out, head * HEADS + n % HEADS, start + n / HEADS);
        const float share = 1 / tile.total[n % 16];
        for (int d = 0; d < WIDTH; d++) result[d] = tile.sum[d][n % 16] * share;
    }
}

extern "C" void ggml_compute_forward_flash_attn_ext(const Thread *thread, ggml_tensor *out) {
    const ggml_tensor *q = out->src[0], *k = out->src[1], *v = out->src[2];
    const bool is_plain = out->src[3] && !out->src[4] && !out->op_params[1] && !out->op_params[2];
    const bool fits = k->ne[0] == WIDTH && v->ne[0] == WIDTH && q->ne[2] == HEADS * k->ne[2];
    const bool is_half = k->type == GGML_TYPE_F16 && v->type == GGML_TYPE_F16;
    if (!(is_plain && fits && is_half && q->ne[3] == 1 && k->ne[1] % KEYS == 0)) {
        static auto own = (void (*)(const Thread *, ggml_tensor *))dlsym(RTLD_NEXT, __func__);
        return own(thread, out);
    }
    for (int head = thread->index; head < k->ne[2]; head += thread->count)
        for (int start = 0; start < q->ne[1]; start += TILES * TOKENS)
            attend_all(out, head, start, std::min<int>(TILES * TOKENS, q->ne[1] - start));
}
