#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Builds in a copy, because the arguments and the cause may point into the old message. */
__attribute__((format(printf, 3, 0))) static void compose(struct error *error, const char *cause,
                                                          const char *format, va_list arguments) {
    if (!error)
        return;
    struct error result;
    vsnprintf(result.message, sizeof result.message, format, arguments);
    size_t length = strlen(result.message);
    size_t room = sizeof result.message - length;
    if (cause && room > 3)
        snprintf(result.message + length, room, ": %.*s", (int)room - 3, cause);
    *error = result;
}

bool error_set(struct error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    compose(error, NULL, format, arguments);
    va_end(arguments);
    return false;
}

bool error_from_errno(struct error *error, const char *format, ...) {
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    compose(error, strerror(cause), format, arguments);
    va_end(arguments);
    errno = cause;
    return false;
}

bool error_prefix(struct error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    compose(error, error ? error->message : NULL, format, arguments);
    va_end(arguments);
    return false;
}
