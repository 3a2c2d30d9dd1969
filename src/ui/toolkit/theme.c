#include "ui/toolkit/theme.h"

#include <glob.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/units.h"

enum {
    MOST_BASES = 8
};

/* The files of themes/, so that a lone binary has them. */
static const struct {
    const char *name, *text;
} built_in[] = {
#include "themes.inc"
};

#define ROLE_KEY_TEXT(constant, key) key,
static const char *const role_keys[] = {EACH_ROLE(ROLE_KEY_TEXT)};
static const char *const depth_keys[] = {"roles", "roles-8", "roles-plain"};
static const char *const colour_names[] = {"black", "red",     "green", "yellow",
                                           "blue",  "magenta", "cyan",  "white"};
static const char *const attribute_names[] = {"bold", "dim", "underline", "reverse"};

static int find_word(const char *const *words, size_t count, const char *word) {
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(words[i], word) == 0)
            return (int)i;
    return -1;
}

int theme_colour_rgb(int colour) {
    static const int levels[] = {0, 95, 135, 175, 215, 255};
    if (colour >= 232)
        return (8 + 10 * (colour - 232)) * 0x010101;
    if (colour < 16)
        return ((colour & 1) << 16 | (colour & 2) << 7 | (colour & 4) >> 2) *
               (colour < 8 ? 205 : 255);
    colour -= 16;
    return levels[colour / 36] << 16 | levels[colour / 6 % 6] << 8 | levels[colour % 6];
}

/* The first 16 are left out: each terminal has its own idea of them. */
static int nearest_colour(int rgb) {
    int best = 16, best_distance = INT_MAX;
    for (int colour = 16; colour < 256; colour++) {
        int distance = 0;
        for (int shift = 0; shift < 24; shift += 8) {
            int difference = (rgb >> shift & 0xff) - (theme_colour_rgb(colour) >> shift & 0xff);
            distance += difference * difference;
        }
        if (distance < best_distance) {
            best = colour;
            best_distance = distance;
        }
    }
    return best;
}

static bool parse_colour(const char *word, enum colour_depth depth, int16_t *colour,
                         struct error *error) {
    int64_t number = find_word(colour_names, COUNT_OF(colour_names), word);
    if (*word == '#' && strlen(word) == 7 && strspn(word + 1, "0123456789abcdefABCDEF") == 6)
        number = nearest_colour((int)strtol(word + 1, NULL, 16));
    else if (number < 0 && strcasecmp(word, "default") != 0 &&
             !units_parse_integer(word, 0, 255, &number, NULL))
        return error_set(error,
                         "'%s' is not a colour (a name such as red, 0 to 255, or #rrggbb), nor "
                         "bold, dim, underline or reverse",
                         word);
    if (number >= (depth == DEPTH_8 ? 8 : depth == DEPTH_NONE ? 0 : 256))
        return error_set(error, "such a terminal does not have the colour '%s'", word);
    *colour = (int16_t)number;
    return true;
}

/* "bold white on 24". */
static bool parse_look(const cJSON *value, enum colour_depth depth, struct look *look,
                       struct error *error) {
    if (!cJSON_IsString(value))
        return error_set(error, "expected text such as \"bold white on blue\", or a list of them");
    *look = (struct look){COLOUR_UNSET, COLOUR_UNSET, 0};
    char *words = memory_text(value->valuestring), *rest = words;
    int16_t *colour = &look->foreground;
    bool is_valid = true;
    for (char *word; is_valid && (word = strtok_r(rest, " \t", &rest));) {
        int attribute = find_word(attribute_names, COUNT_OF(attribute_names), word);
        if (attribute >= 0)
            look->attributes |= 1 << attribute;
        else if (strcasecmp(word, "on") == 0)
            colour = &look->background;
        else if (*colour != COLOUR_UNSET)
            is_valid = error_set(error, "'%s' is one colour too many", word);
        else
            is_valid = parse_colour(word, depth, colour, error);
    }
    free(words);
    if (is_valid && colour == &look->background && *colour == COLOUR_UNSET)
        return error_set(error, "a colour must follow 'on'");
    return is_valid;
}

static bool parse_shades(const cJSON *value, enum colour_depth depth, struct shades *shades,
                         struct error *error) {
    shades->count = cJSON_IsArray(value) ? cJSON_GetArraySize(value) : 1;
    if (shades->count < 1 || shades->count > MOST_SHADES)
        return error_set(error, "a list holds 1 to %d looks", MOST_SHADES);
    for (int i = 0; i < shades->count; i++)
        if (!parse_look(cJSON_IsArray(value) ? cJSON_GetArrayItem(value, i) : value, depth,
                        &shades->looks[i], error))
            return false;
    return true;
}

static bool parse_roles(const cJSON *roles, enum colour_depth depth, struct theme *theme,
                        struct error *error) {
    if (!cJSON_IsObject(roles))
        return error_set(error, "\"%s\" must be an object of roles", roles->string);
    for (const cJSON *item = roles->child; item; item = item->next) {
        int role = find_word(role_keys, ROLE_COUNT, item->string);
        if (role < 0) {
            const char *nearest = role_keys[0];
            for (size_t i = 0; i < ROLE_COUNT; i++)
                if (text_distance(item->string, role_keys[i]) <
                    text_distance(item->string, nearest))
                    nearest = role_keys[i];
            return error_set(error, "\"%s\": \"%s\" is not a role; the nearest is \"%s\"",
                             roles->string, item->string, nearest);
        }
        if (!parse_shades(item, depth, &theme->roles[depth][role], error))
            return error_prefix(error, "\"%s\": \"%s\"", roles->string, item->string);
    }
    return true;
}

static bool apply_document(const cJSON *document, struct theme *theme, struct error *error) {
    if (!cJSON_IsObject(document))
        return error_set(error, "a theme is a JSON object with \"roles\"");
    for (const cJSON *item = document->child; item; item = item->next) {
        int depth = find_word(depth_keys, DEPTH_COUNT, item->string);
        if (depth >= 0 && !parse_roles(item, depth, theme, error))
            return false;
        if (depth >= 0)
            continue;
        if (strcasecmp(item->string, "plain") == 0) {
            theme->is_plain = cJSON_IsTrue(item);
            if (!cJSON_IsBool(item))
                return error_set(error, "\"plain\" must be true or false");
            continue;
        }
        if (strcasecmp(item->string, "base") != 0 && strcasecmp(item->string, "about") != 0)
            return error_set(error,
                             "\"%s\" is not a key of a theme, which has about, base, plain, roles, "
                             "roles-8 and roles-plain",
                             item->string);
        if (!cJSON_IsString(item))
            return error_set(error, "\"%s\" must be text", item->string);
    }
    return true;
}

static void refuse_name(const char *name, struct error *error) {
    vector_text names = {0};
    struct buffer known = {0};
    theme_list(&names);
    vector_each (each, &names)
        buffer_format(&known, "%s%s", known.size ? ", " : "", *each);
    error_set(error, "there is no theme '%s'; choose from %s", name, buffer_text(&known));
    buffer_free(&known);
    vector_free_texts(&names);
}

struct layer {
    cJSON *document;
    char *origin;
};

/* A user's theme hides the built-in one of its name, except from itself. */
static struct layer read_layer(const char *name, const char *wanted_by, struct error *error) {
    if (strchr(name, '/') || text_ends_with(name, ".json"))
        return (struct layer){json_read_file(name, error), memory_text(name)};
    char *relative = memory_format("themes/%s.json", name), *path = paths_config(relative);
    free(relative);
    if (strcmp(path, wanted_by) != 0 && access(path, F_OK) == 0)
        return (struct layer){json_read_file(path, error), path};
    free(path);
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        if (strcasecmp(built_in[i].name, name) == 0)
            return (struct layer){json_parse(built_in[i].text, name, error), memory_text(name)};
    refuse_name(name, error);
    if (*wanted_by)
        error_prefix(error, "%s: \"base\"", wanted_by);
    return (struct layer){0};
}

/* Every theme rests on "default" in the end, so a file need only say what differs. */
static bool apply_layers(const char *name, const char *wanted_by, int level, struct theme *theme,
                         struct error *error) {
    if (level > MOST_BASES)
        return error_set(error, "%s: \"base\" leads round in a circle", wanted_by);
    struct layer layer = read_layer(name, wanted_by, error);
    bool is_valid = layer.document;
    if (is_valid && strcasecmp(layer.origin, "default") != 0) {
        const char *base = cJSON_GetStringValue(cJSON_GetObjectItem(layer.document, "base"));
        is_valid = apply_layers(base ? base : "default", layer.origin, level + 1, theme, error);
    }
    if (is_valid && !apply_document(layer.document, theme, error))
        is_valid = error_prefix(error, "%s", layer.origin);
    cJSON_Delete(layer.document);
    free(layer.origin);
    return is_valid;
}

struct theme *theme_load(const char *name, struct error *error) {
    struct theme *theme = memory_zeroed(1, sizeof *theme);
    snprintf(theme->name, sizeof theme->name, "%s", name);
    for (int depth = 0; depth < DEPTH_COUNT; depth++)
        for (int role = 0; role < ROLE_COUNT; role++)
            theme->roles[depth][role] = (struct shades){{{COLOUR_UNSET, COLOUR_UNSET, 0}}, 1};
    if (!apply_layers(name, "", 0, theme, error)) {
        free(theme);
        return NULL;
    }
    for (int depth = 0; theme->is_plain && depth < DEPTH_NONE; depth++)
        memcpy(theme->roles[depth], theme->roles[DEPTH_NONE], sizeof theme->roles[depth]);
    return theme;
}

void theme_list(vector_text *names) {
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        vector_push(names, memory_text(built_in[i].name));
    char *pattern = paths_config("themes/*.json");
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *file = text_base_name(found.gl_pathv[i]);
        char *name = memory_text_sized(file, strlen(file) - strlen(".json"));
        if (find_word((const char *const *)names->items, names->count, name) < 0)
            vector_push(names, name);
        else
            free(name);
    }
    globfree(&found);
    free(pattern);
}
