/* A workload to try stacktop on: a tiny game that traces rays, mixes sound and streams a world on
 * three threads. Its tile cache never evicts, so it leaks about 200 KiB a second.
 *
 * usage: stacktop-demo [SECONDS] */
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Keeps a function on the stack, under its own name, at any optimisation level. */
#if defined(__clang__)
#define STAGE __attribute__((noinline, disable_tail_calls)) static
#else
#define STAGE __attribute__((noipa, optimize("no-optimize-sibling-calls"))) static
#endif

enum {
    DEFAULT_SECONDS = 600,
    WIDTH = 160,
    HEIGHT = 90,
    BALL_COUNT = 12,
    MOST_BOUNCES = 3,
    PARTICLE_COUNT = 6000,
    SOUND_SAMPLES = 4096,
    VOICE_COUNT = 12,
    TILE_SIDE = 64,
};

struct point {
    float x, y, z;
};

struct ray {
    struct point origin, direction;
};

struct scene {
    struct point balls[BALL_COUNT];
    struct point particles[PARTICLE_COUNT];
    float pixels[WIDTH * HEIGHT];
};

struct tile {
    struct tile *next;
    uint8_t heights[TILE_SIDE * TILE_SIDE];
};

static atomic_bool is_over;
/* Results go here, so that the compiler keeps the work. */
static _Atomic float sink;

static void *allocate(size_t size) {
    void *block = calloc(1, size);
    if (!block)
        abort();
    return block;
}

static void rest(long milliseconds) {
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

static float dot(struct point a, struct point b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static struct point move(struct point from, struct point direction, float distance) {
    return (struct point){from.x + direction.x * distance, from.y + direction.y * distance,
                          from.z + direction.z * distance};
}

static struct point normalise(struct point point) {
    return move((struct point){0}, point, 1 / sqrtf(dot(point, point)));
}

/* The picture */

STAGE const struct point *find_nearest_hit(const struct scene *scene, struct ray ray,
                                           float *distance) {
    const struct point *nearest = NULL;
    *distance = INFINITY;
    for (const struct point *ball = scene->balls; ball < scene->balls + BALL_COUNT; ball++) {
        struct point offset = move(*ball, ray.origin, -1);
        float along = dot(offset, ray.direction);
        float inside = 1 + along * along - dot(offset, offset);
        float hit = inside > 0 ? along - sqrtf(inside) : 0;
        if (hit > 0.001F && hit < *distance) {
            *distance = hit;
            nearest = ball;
        }
    }
    return nearest;
}

STAGE bool is_in_shadow(const struct scene *scene, struct ray to_light) {
    float distance;
    return find_nearest_hit(scene, to_light, &distance);
}

STAGE float shade_surface(const struct scene *scene, struct point place, struct point normal) {
    struct point light = normalise((struct point){1, 2, -2});
    float facing = fmaxf(dot(normal, light), 0);
    return is_in_shadow(scene, (struct ray){place, light}) ? 0 : facing + powf(facing, 31.5F);
}

STAGE float sample_sky(struct point direction) {
    return 0.5F + 0.1F * sinf(direction.x * 9) * cosf(direction.y * 7);
}

STAGE float trace_ray(const struct scene *scene, struct ray ray, int bounces) {
    float distance;
    const struct point *ball = find_nearest_hit(scene, ray, &distance);
    if (!ball || bounces == MOST_BOUNCES)
        return sample_sky(ray.direction);
    struct point place = move(ray.origin, ray.direction, distance);
    struct point normal = move(place, *ball, -1);
    struct ray mirrored = {place, move(ray.direction, normal, -2 * dot(ray.direction, normal))};
    return shade_surface(scene, place, normal) + trace_ray(scene, mirrored, bounces + 1) / 2;
}

STAGE void trace_scene(struct scene *scene) {
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) {
            struct point through = {(float)x - WIDTH / 2.0F, (float)y - HEIGHT / 2.0F, WIDTH};
            scene->pixels[y * WIDTH + x] =
                trace_ray(scene, (struct ray){.direction = normalise(through)}, 0);
        }
    }
}

STAGE void apply_bloom(float *pixels) {
    enum {
        RADIUS = 24
    };
    float *blurred = allocate(sizeof(float) * WIDTH * HEIGHT);
    for (int i = RADIUS; i < WIDTH * HEIGHT - RADIUS; i++)
        for (int offset = -RADIUS; offset < RADIUS; offset++)
            blurred[i] += pixels[i + offset] / (2 * RADIUS);
    memcpy(pixels, blurred, sizeof(float) * WIDTH * HEIGHT);
    free(blurred);
}

STAGE void correct_gamma(float *pixels) {
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        pixels[i] = powf(pixels[i], 1 / 2.2F);
}

STAGE void post_process(float *pixels) {
    apply_bloom(pixels);
    correct_gamma(pixels);
}

STAGE void render_frame(struct scene *scene) {
    trace_scene(scene);
    post_process(scene->pixels);
    sink = scene->pixels[WIDTH * HEIGHT / 2];
}

/* The simulation */

STAGE void move_bodies(struct scene *scene, float time) {
    for (int i = 0; i < BALL_COUNT; i++) {
        float angle = time + (float)i;
        scene->balls[i] = (struct point){3 * cosf(angle), 1.5F * sinf(angle * 2), 8 + sinf(angle)};
    }
    for (int i = 0; i < PARTICLE_COUNT; i++) {
        float angle = time + (float)i;
        scene->particles[i] = (struct point){cosf(angle), sinf(angle), sinf(angle * 3)};
    }
}

STAGE void insert_with_gap(struct point *points, int gap) {
    for (int next = gap; next < PARTICLE_COUNT; next++) {
        struct point moved = points[next];
        int place = next;
        for (; place >= gap && points[place - gap].z > moved.z; place -= gap)
            points[place] = points[place - gap];
        points[place] = moved;
    }
}

STAGE void sort_particles(struct scene *scene) {
    for (int gap = PARTICLE_COUNT / 2; gap; gap /= 2)
        insert_with_gap(scene->particles, gap);
}

STAGE void update_world(struct scene *scene, float time) {
    move_bodies(scene, time);
    sort_particles(scene);
}

STAGE void game_loop(double seconds) {
    struct scene *scene = allocate(sizeof *scene);
    struct timespec start, now;
    clock_gettime(CLOCK_MONOTONIC, &start);
    double time = 0;
    for (long frame = 1; time < seconds; frame++) {
        update_world(scene, (float)time);
        render_frame(scene);
        if (frame % 250 == 0)
            printf("frame %ld, %.0f a second\n", frame, (double)frame / time);
        rest(4);
        clock_gettime(CLOCK_MONOTONIC, &now);
        time = (double)(now.tv_sec - start.tv_sec) + (double)(now.tv_nsec - start.tv_nsec) / 1e9;
    }
    free(scene);
}

/* The sound */

STAGE void synthesise_voice(float *samples, float pitch) {
    for (int i = 0; i < SOUND_SAMPLES; i++)
        samples[i] += sinf(pitch * (float)i) * expf((float)-i / SOUND_SAMPLES);
}

STAGE void add_reverb(float *samples) {
    for (int delay = 1; delay < 64; delay++)
        for (int i = delay; i < SOUND_SAMPLES; i++)
            samples[i] += samples[i - delay] / 256;
}

STAGE void mix_block(void) {
    float *samples = allocate(sizeof(float) * SOUND_SAMPLES);
    for (int voice = 1; voice <= VOICE_COUNT; voice++)
        synthesise_voice(samples, 0.01F * (float)voice);
    add_reverb(samples);
    sink = samples[SOUND_SAMPLES - 1];
    free(samples);
}

STAGE void *run_mixer(void *unused) {
    pthread_setname_np(pthread_self(), "mixer");
    for (; !is_over; rest(8))
        mix_block();
    return NULL;
}

/* The world, which leaks */

STAGE float fractal_noise(uint32_t x, uint32_t y) {
    float height = 0;
    for (uint32_t octave = 1; octave <= 48; octave++) {
        uint32_t hash = (x / octave * 0x9e3779b1U ^ y / octave) * 0x85ebca6bU;
        height += (float)(hash >> 27) / (float)octave;
    }
    return height;
}

STAGE void generate_terrain(uint8_t *heights, uint32_t number) {
    for (uint32_t i = 0; i < TILE_SIDE * TILE_SIDE; i++)
        heights[i] = (uint8_t)fractal_noise(number * TILE_SIDE + i % TILE_SIDE, i / TILE_SIDE);
}

STAGE void describe_tile(const uint8_t *heights) {
    char *text = allocate(sizeof "255.00 " * TILE_SIDE * TILE_SIDE);
    int length = 0;
    for (int i = 0; i < TILE_SIDE * TILE_SIDE; i++)
        length += sprintf(text + length, "%.2f ", heights[i] / 3.0);
    sink = (float)length;
    free(text);
}

STAGE struct tile *cache_tile(struct tile *cache, const uint8_t *heights) {
    struct tile *tile = malloc(sizeof *tile);
    if (!tile)
        return cache;
    memcpy(tile->heights, heights, sizeof tile->heights);
    tile->next = cache;
    return tile;
}

STAGE struct tile *load_tile(struct tile *cache, uint32_t number) {
    uint8_t heights[TILE_SIDE * TILE_SIDE];
    generate_terrain(heights, number);
    describe_tile(heights);
    return cache_tile(cache, heights);
}

STAGE void *run_streamer(void *unused) {
    pthread_setname_np(pthread_self(), "streamer");
    struct tile *cache = NULL;
    for (uint32_t number = 0; !is_over; rest(18))
        cache = load_tile(cache, number++);
    return cache;
}

int main(int argc, char **argv) {
    double seconds = argc > 1 ? strtod(argv[1], NULL) : DEFAULT_SECONDS;
    if (argc > 2 || !(seconds > 0)) {
        fputs("usage: stacktop-demo [SECONDS]\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    pthread_t mixer, streamer;
    if (pthread_create(&mixer, NULL, run_mixer, NULL) != 0 ||
        pthread_create(&streamer, NULL, run_streamer, NULL) != 0) {
        fputs("stacktop-demo: cannot start a thread\n", stderr);
        return 1;
    }
    game_loop(seconds);
    is_over = true;
    pthread_join(mixer, NULL);
    pthread_join(streamer, NULL);
    return 0;
}
