#include "symbols/line_table.h"

#include <dwarf.h>
#include <string.h>

#include "base/search.h"
#include "symbols/dwarf_cursor.h"

struct header {
    const struct line_sections *sections;
    unsigned version, offset_size;
    uint8_t instruction_size, line_range, first_special;
    int line_base;
    const uint8_t *operand_counts; /* from opcode 1 */
};

static const char *text_at(struct span section, uint64_t offset) {
    bool is_whole =
        offset < section.size && memchr(section.text + offset, 0, section.size - offset);
    return is_whole ? section.text + offset : "";
}

static const char *take_text(struct dwarf_cursor *cursor) {
    const char *text = text_at((struct span){(const char *)cursor->at, bytes_left(cursor)}, 0);
    take_bytes(cursor, strlen(text) + 1);
    return text;
}

static void read_old_names(struct line_table *table, struct dwarf_cursor *cursor) {
    for (const char *folder; *(folder = take_text(cursor));)
        vector_push(&table->folders, folder);
    vector_push(&table->files, (struct line_file){""});
    for (const char *name; *(name = take_text(cursor));) {
        vector_push(&table->files, (struct line_file){name, take_leb128(cursor, false)});
        take_leb128(cursor, false); /* time */
        take_leb128(cursor, false); /* size */
    }
}

/* Reads a text into `name`, or returns a number. */
static uint64_t take_form(struct dwarf_cursor *cursor, const struct header *header, uint64_t form,
                          const char **name) {
    switch (form) {
    case DW_FORM_string:
        *name = take_text(cursor);
        return 0;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
        *name = text_at(form == DW_FORM_strp ? header->sections->strings
                                             : header->sections->line_strings,
                        take_number(cursor, header->offset_size));
        return 0;
    case DW_FORM_udata:
        return take_leb128(cursor, false);
    case DW_FORM_data1:
        return take_number(cursor, 1);
    case DW_FORM_data2:
        return take_number(cursor, 2);
    case DW_FORM_data4:
        return take_number(cursor, 4);
    case DW_FORM_data8:
        return take_number(cursor, 8);
    case DW_FORM_data16:
        return take_number(cursor, 16);
    case DW_FORM_block:
        take_bytes(cursor, take_leb128(cursor, false));
        return 0;
    default:
        cursor->at = cursor->end;
        return 0;
    }
}

/* DWARF 5 lists folders and files alike: a description of the columns, and then the rows. */
static void read_names(struct line_table *table, struct dwarf_cursor *cursor,
                       const struct header *header, bool are_folders) {
    uint64_t column_count = take_number(cursor, 1);
    const struct dwarf_cursor columns = *cursor;
    for (uint64_t i = 0; i < 2 * column_count; i++)
        take_leb128(cursor, false);
    for (uint64_t rows = take_leb128(cursor, false); rows && column_count && bytes_left(cursor);
         rows--) {
        struct dwarf_cursor column = columns;
        struct line_file file = {""};
        for (uint64_t i = 0; i < column_count; i++) {
            uint64_t content = take_leb128(&column, false);
            const char *text = "";
            uint64_t number = take_form(cursor, header, take_leb128(&column, false), &text);
            if (content == DW_LNCT_path)
                file.name = text;
            else if (content == DW_LNCT_directory_index)
                file.folder = number;
        }
        if (are_folders)
            vector_push(&table->folders, file.name);
        else
            vector_push(&table->files, file);
    }
}

static bool read_header(struct line_table *table, struct dwarf_cursor *program,
                        struct header *header, const char *compile_folder) {
    uint64_t length = take_number(program, 4);
    header->offset_size = length == UINT32_MAX ? 8 : 4;
    *program = take_bytes(program, length == UINT32_MAX ? take_number(program, 8) : length);
    header->version = (unsigned)take_number(program, 2);
    take_bytes(program, header->version >= 5 ? 2 : 0); /* the sizes of an address and a segment */
    struct dwarf_cursor cursor = take_bytes(program, take_number(program, header->offset_size));
    header->instruction_size = (uint8_t)take_number(&cursor, 1);
    take_bytes(&cursor, header->version >= 4 ? 2 : 1); /* operations per instruction; is_stmt */
    header->line_base = (int)(take_number(&cursor, 1) ^ 0x80) - 0x80;
    header->line_range = (uint8_t)take_number(&cursor, 1);
    header->first_special = (uint8_t)take_number(&cursor, 1);
    if (header->version < 2 || header->version > 5 || !header->line_range ||
        !header->first_special || bytes_left(&cursor) < header->first_special)
        return false;
    header->operand_counts = take_bytes(&cursor, header->first_special - 1U).at;
    if (header->version < 5) {
        vector_push(&table->folders, compile_folder);
        read_old_names(table, &cursor);
    } else {
        read_names(table, &cursor, header, true);
        read_names(table, &cursor, header, false);
    }
    return true;
}

static size_t sequence_start(const struct line_table *table, size_t sequence) {
    return sequence ? table->sequence_ends.items[sequence - 1] : 0;
}

/* Of the rows for one address, the last is the one that counts. */
static void add_row(struct line_table *table, struct line_row row) {
    if (table->rows.count > sequence_start(table, table->sequence_ends.count) &&
        vector_last(&table->rows).address == row.address)
        table->rows.count--;
    vector_push(&table->rows, row);
}

static void end_sequence(struct line_table *table, uint64_t end) {
    size_t sequence = table->sequence_ends.count, first = sequence_start(table, sequence);
    if (first < table->rows.count &&
        ranges_add_code(&table->sequences, table->rows.items[first].address, end, sequence))
        vector_push(&table->sequence_ends, (uint32_t)table->rows.count);
    else
        table->rows.count = first;
}

static const struct line_row first_row = {.file = 1, .line = 1};

static void run_extended(struct line_table *table, struct dwarf_cursor *program,
                         struct line_row *row) {
    struct dwarf_cursor operands = take_bytes(program, take_leb128(program, false));
    uint64_t opcode = take_number(&operands, 1);
    if (opcode == DW_LNE_set_address) {
        row->address = take_number(&operands, bytes_left(&operands));
    } else if (opcode == DW_LNE_end_sequence) {
        end_sequence(table, row->address);
        *row = first_row;
    }
}

static void run_program(struct line_table *table, struct dwarf_cursor *program,
                        const struct header *header) {
    struct line_row row = first_row;
    uint64_t step = header->instruction_size;
    while (bytes_left(program)) {
        int opcode = *program->at++, special = opcode - header->first_special;
        if (special >= 0) {
            row.address += step * (unsigned)(special / header->line_range);
            row.line += (uint32_t)(header->line_base + special % header->line_range);
            add_row(table, row);
        } else if (opcode == 0) {
            run_extended(table, program, &row);
        } else if (opcode == DW_LNS_copy) {
            add_row(table, row);
        } else if (opcode == DW_LNS_advance_pc) {
            row.address += step * take_leb128(program, false);
        } else if (opcode == DW_LNS_advance_line) {
            row.line += (uint32_t)take_leb128(program, true);
        } else if (opcode == DW_LNS_set_file) {
            row.file = (uint32_t)take_leb128(program, false);
        } else if (opcode == DW_LNS_const_add_pc) {
            row.address +=
                step * (unsigned)((UINT8_MAX - header->first_special) / header->line_range);
        } else if (opcode == DW_LNS_fixed_advance_pc) {
            row.address += take_number(program, 2);
        } else {
            for (int i = 0; i < header->operand_counts[opcode - 1]; i++)
                take_leb128(program, false);
        }
    }
}

void line_table_read(struct line_table *table, const struct line_sections *sections,
                     uint64_t offset, const char *compile_folder) {
    if (offset >= sections->lines.size)
        return;
    const uint8_t *bytes = (const uint8_t *)sections->lines.text;
    struct dwarf_cursor program = {bytes + offset, bytes + sections->lines.size,
                                   sections->is_big_endian};
    struct header header = {sections};
    if (read_header(table, &program, &header, compile_folder))
        run_program(table, &program, &header);
    ranges_finish(&table->sequences);
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t address) {
    const struct range *sequence = ranges_find(&table->sequences, address);
    if (!sequence)
        return NULL;
    size_t first = sequence_start(table, sequence->value);
    size_t count = table->sequence_ends.items[sequence->value] - first;
    const struct line_row *rows = &table->rows.items[first];
    size_t after = search_first(i, count, rows[i].address > address);
    return after ? &rows[after - 1] : NULL;
}

/* Takes over `path`, and returns it with the folder before it unless it is absolute. */
static char *put_in_folder(const struct line_table *table, uint64_t folder, char *path) {
    bool has_drive = path[0] && path[1] == ':';
    if (path[0] == '/' || has_drive || folder >= table->folders.count ||
        !*table->folders.items[folder])
        return path;
    char *joined = memory_format("%s/%s", table->folders.items[folder], path);
    free(path);
    return joined;
}

const char *line_table_path(struct line_table *table, uint64_t file, struct pool *paths) {
    if (file >= table->files.count)
        return "";
    struct line_file *entry = &table->files.items[file];
    if (!entry->path && *entry->name) {
        char *path = put_in_folder(table, entry->folder, memory_text(entry->name));
        if (entry->folder)
            path = put_in_folder(table, 0, path);
        entry->path = pool_intern_text(paths, path);
        free(path);
    }
    return pool_text(paths, entry->path);
}

void line_table_free(struct line_table *table) {
    vector_free(&table->folders);
    vector_free(&table->files);
    vector_free(&table->rows);
    vector_free(&table->sequence_ends);
    vector_free(&table->sequences);
}
