#include "symbols/debug_info.h"

#include <dwarf.h>

#include "base/pool.h"
#include "symbols/line_table.h"
#include "symbols/members.h"
#include "symbols/scopes.h"

struct unit {
    Dwarf_Off offset;
    bool is_parsed, has_all_functions;
    struct line_table lines;
    Dwarf_Die root;
    struct scopes functions;
};

struct debug_info {
    Dwarf *dwarf;
    bool is_indexed;
    VECTOR(struct unit) units;
    ranges unit_ranges;
    struct pool paths;
    struct members members;
    struct line_sections sections;
    const struct image *image;
    struct frame_guard frames; /* zeroed until it is wanted */
};

/* libdw decompresses every section that it knows, and these large ones say nothing of code. */
static void hide_unused_sections(struct image *image) {
    static const char *const unused[] = {".debug_loc", ".debug_loclists", ".debug_macro",
                                         ".debug_macinfo", ".debug_pubnames"};
    for (size_t i = 0; i < COUNT_OF(unused); i++) {
        GElf_Shdr header;
        Elf_Scn *section = image_section(image, unused[i], &header);
        if (section && header.sh_flags & SHF_COMPRESSED) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
}

/* libdw has decompressed it by now. */
static struct span section_bytes(const struct image *image, const char *name,
                                 const char *old_name) {
    Elf_Data *data = image_section_data(image, name);
    data = data ? data : image_section_data(image, old_name);
    return data ? (struct span){data->d_buf, data->d_size} : (struct span){0};
}

struct debug_info *debug_info_open(struct image *image) {
    hide_unused_sections(image);
    Dwarf *dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
    if (!dwarf)
        return NULL;
    struct debug_info *info = memory_zeroed(1, sizeof *info);
    info->dwarf = dwarf;
    info->image = image;
    info->sections = (struct line_sections){
        .lines = section_bytes(image, ".debug_line", ".zdebug_line"),
        .strings = section_bytes(image, ".debug_str", ".zdebug_str"),
        .line_strings = section_bytes(image, ".debug_line_str", ".zdebug_line_str"),
        .is_big_endian = image->header.e_ident[EI_DATA] == ELFDATA2MSB,
    };
    return info;
}

void debug_info_free(struct debug_info *info) {
    if (!info)
        return;
    vector_each (unit, &info->units) {
        line_table_free(&unit->lines);
        scopes_free(&unit->functions);
    }
    vector_free(&info->units);
    vector_free(&info->unit_ranges);
    pool_free(&info->paths);
    members_free(&info->members);
    dwarf_end(info->dwarf);
    free(info);
}

struct frame_guard *debug_info_frames(struct debug_info *info) {
    if (!info->frames.image)
        info->frames = frame_guard_for_debug_frame(
            dwarf_getcfi(info->dwarf), info->image,
            section_bytes(info->image, ".debug_frame", ".zdebug_frame"));
    return &info->frames;
}

/* .debug_aranges spares reading each unit's first entry, but clang leaves its units out of it. */
static void index_units(struct debug_info *info) {
    struct map listed = {0};
    Dwarf_Aranges *table;
    size_t count;
    if (dwarf_getaranges(info->dwarf, &table, &count) != 0)
        count = 0;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr start;
        Dwarf_Word length;
        Dwarf_Off offset;
        if (dwarf_getarangeinfo(dwarf_onearange(table, i), &start, &length, &offset) != 0)
            continue;
        uint32_t *position = map_insert(&listed, offset);
        if (!*position) {
            vector_push(&info->units, (struct unit){offset});
            *position = (uint32_t)info->units.count;
        }
        ranges_add_code(&info->unit_ranges, start, start + length, *position - 1);
    }
    size_t header_size;
    for (Dwarf_Off at = 0, next;
         dwarf_nextcu(info->dwarf, at, &next, &header_size, NULL, NULL, NULL) == 0 && next > at;
         at = next) {
        Dwarf_Die entry;
        if (!map_get(&listed, at + header_size) &&
            dwarf_offdie(info->dwarf, at + header_size, &entry) &&
            scopes_add_ranges(&info->unit_ranges, &entry, info->units.count))
            vector_push(&info->units, (struct unit){at + header_size});
    }
    map_free(&listed);
    ranges_finish(&info->unit_ranges);
    info->is_indexed = true;
}

static bool read_number(Dwarf_Die *entry, unsigned kind, Dwarf_Word *number) {
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(entry, kind, &attribute), number) == 0;
}

static void parse_unit(struct debug_info *info, struct unit *unit) {
    unit->is_parsed = true;
    Dwarf_Die entry, split;
    if (!dwarf_offdie(info->dwarf, unit->offset, &entry))
        return;
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(&entry, DW_AT_comp_dir, &attribute));
    Dwarf_Word lines;
    if (read_number(&entry, DW_AT_stmt_list, &lines))
        line_table_read(&unit->lines, &info->sections, lines, folder ? folder : "");
    uint8_t type;
    bool is_split = dwarf_cu_info(entry.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
                    type == DW_UT_skeleton && split.addr;
    unit->root = is_split ? split : entry;
    scopes_read(&unit->functions, &unit->root, SCOPES_OUTER_FUNCTIONS);
}

static void read_call(struct debug_info *info, struct unit *unit, struct scope *scope) {
    scope->name = members_function_name(&info->members, &scope->entry);
    scope->call_file = "";
    Dwarf_Word number;
    if (read_number(&scope->entry, DW_AT_call_line, &number))
        scope->call_line = (uint32_t)number;
    if (read_number(&scope->entry, DW_AT_call_file, &number))
        scope->call_file = line_table_path(&unit->lines, number, &info->paths);
}

static struct code_place line_at(struct debug_info *info, struct unit *unit, uint64_t address) {
    const struct line_row *row = line_table_find(&unit->lines, address);
    if (!row)
        return (struct code_place){"", "", 0};
    return (struct code_place){"", line_table_path(&unit->lines, row->file, &info->paths),
                               row->line};
}

static struct scope *function_at(struct unit *unit, uint64_t address) {
    struct scope *function = scopes_find(&unit->functions, address);
    if (function || unit->has_all_functions)
        return function;
    unit->has_all_functions = true;
    scopes_free(&unit->functions);
    scopes_read(&unit->functions, &unit->root, SCOPES_ALL_FUNCTIONS);
    return scopes_find(&unit->functions, address);
}

static struct scope *caller_of(const struct scopes *calls, const struct scope *call) {
    return call->caller ? &calls->all.items[call->caller - 1] : NULL;
}

static void describe_in(struct debug_info *info, struct unit *unit, struct scope *function,
                        uint64_t address, code_places *places) {
    if (!function->inlined) {
        function->name = members_function_name(&info->members, &function->entry);
        function->inlined = memory_zeroed(1, sizeof *function->inlined);
        scopes_read(function->inlined, &function->entry, SCOPES_INLINED_CALLS);
    }
    struct scope *inmost = scopes_find(function->inlined, address);
    size_t end = places->count + 1;
    for (struct scope *call = inmost; call; call = caller_of(function->inlined, call))
        end++;
    vector_extend(places, end);
    struct code_place place = line_at(info, unit, address);
    for (struct scope *call = inmost; call; call = caller_of(function->inlined, call)) {
        if (!call->name)
            read_call(info, unit, call);
        places->items[--end] = (struct code_place){call->name, place.file, place.line};
        place = (struct code_place){"", call->call_file, call->call_line};
    }
    places->items[--end] = (struct code_place){function->name, place.file, place.line};
}

void debug_info_describe(struct debug_info *info, uint64_t address, code_places *places) {
    if (!info->is_indexed)
        index_units(info);
    const struct range *range = ranges_find(&info->unit_ranges, address);
    if (!range)
        return;
    struct unit *unit = &info->units.items[range->value];
    if (!unit->is_parsed)
        parse_unit(info, unit);
    struct scope *function = unit->root.addr ? function_at(unit, address) : NULL;
    if (function)
        describe_in(info, unit, function, address, places);
    else if (line_table_find(&unit->lines, address))
        vector_push(places, line_at(info, unit, address));
}
