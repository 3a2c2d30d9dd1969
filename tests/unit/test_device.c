#include <pthread.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/words.h"
#include "device/device.h"
#include "unit.h"

static char *random_word(uint64_t *seed) {
    static const char alphabet[] = "ab -'\"\\$;`*?~#=\n\t(){}|&<>\xc3\xa9\xff";
    struct buffer word = {0};
    for (uint64_t length = unit_random(seed, 8); length > 0; length--)
        buffer_append_byte(&word, (uint8_t)alphabet[unit_random(seed, sizeof alphabet - 1)]);
    return buffer_take_text(&word);
}

UNIT_TEST(device_words_reach_the_program_and_split_back_unchanged) {
    uint64_t seed = 1;
    vector_text words = {0}, split = {0};
    struct buffer expected = {0}, line = {0};
    vector_push(&words, memory_text("printf"));
    vector_push(&words, memory_text("[%s]"));
    for (int i = 0; i < 500; i++) {
        vector_push(&words, random_word(&seed));
        buffer_format(&expected, "[%s]", vector_last(&words));
    }
    vector_each (word, &words) {
        text_append_shell_word(&line, *word);
        buffer_append_byte(&line, ' ');
    }
    assert_true(words_split(buffer_text(&line), &split, NULL));
    assert_int_equal(split.count, words.count);
    for (size_t i = 0; i < words.count; i++)
        assert_string_equal(split.items[i], words.items[i]);

    vector_push(&words, NULL);
    struct device *device = device_open("local", NULL, NULL);
    char *answer = device_ask(device, &(struct device_command){(const char **)words.items}, NULL);
    assert_string_equal(answer, buffer_text(&expected));
    free(answer);
    device_close(device);
    vector_free_texts(&words);
    vector_free_texts(&split);
    buffer_free(&expected);
    buffer_free(&line);
}

UNIT_TEST(device_commands_give_both_outputs_and_their_status) {
    struct device *device = device_open("local", NULL, NULL);
    struct device_command command = {
        .script = "cat; echo warning >&2; kill -TERM $$", .input = "in\0put", .input_size = 6};
    struct device_result result;
    assert_true(device_run(device, &command, &result, NULL));
    assert_int_equal(result.output.size, 6);
    assert_memory_equal(result.output.bytes, "in\0put", 6);
    assert_string_equal(buffer_text(&result.errors), "warning\n");
    assert_int_equal(result.status, 143);
    device_result_free(&result);
    device_close(device);
}

static void *cancel_stream(void *stream) {
    device_stream_cancel(stream);
    return NULL;
}

UNIT_TEST(device_waits_end_at_a_deadline_or_when_cancelled) {
    struct cancel *cancel = cancel_create();
    struct device *device = device_open("local", &(struct device_options){cancel}, NULL);
    struct device_command command = {DEVICE_WORDS("sleep", "600")};
    struct device_stream *first = device_start(device, &command, NULL);
    struct device_stream *second = device_start(device, &command, NULL);
    struct buffer output = {0};
    pthread_t thread;
    pthread_create(&thread, NULL, cancel_stream, first);
    assert_int_equal(device_stream_read(first, &output, NULL, DEVICE_NO_DEADLINE, NULL),
                     DEVICE_BROKEN);
    pthread_join(thread, NULL);
    assert_int_equal(device_stream_read(second, &output, NULL, clock_now_ns() + NS_PER_MS, NULL),
                     DEVICE_TIMEOUT);
    cancel_trigger(cancel);
    assert_int_equal(device_stream_read(second, &output, NULL, DEVICE_NO_DEADLINE, NULL),
                     DEVICE_BROKEN);
    device_stream_close(first);
    device_stream_close(second);
    device_close(device);
    cancel_free(cancel);
}

static bool keep_bytes(void *copy, const void *bytes, size_t size, struct error *error) {
    buffer_append(copy, bytes, size);
    return true;
}

static bool refuse_bytes(void *context, const void *bytes, size_t size, struct error *error) {
    return false;
}

UNIT_TEST(device_files_are_pulled_whole_unless_their_sink_refuses) {
    char folder[] = "/tmp/stacktop-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    char *path = memory_format("%s/a b $a;'b'", folder);
    struct device *device = device_open("local", NULL, NULL);
    struct buffer copy = {0};
    assert_true(file_replace(path, "a\0\r\n", 4, NULL));
    assert_false(device_pull(device, path, refuse_bytes, NULL, NULL));
    assert_true(device_pull(device, path, keep_bytes, &copy, NULL));
    assert_int_equal(copy.size, 4);
    assert_memory_equal(copy.bytes, "a\0\r\n", 4);
    free(device_ask(device, &(struct device_command){DEVICE_WORDS("rm", "-r", folder)}, NULL));
    buffer_free(&copy);
    device_close(device);
    free(path);
}
