#include "capture/agent/programs.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"

enum {
    MOST_INTERPRETERS = 5, /* as in the kernel */
    SCRIPT_LINE_BYTES = 256,
};

static Elf *begin_elf(int fd) {
    elf_version(EV_CURRENT);
    return elf_begin(fd, ELF_C_READ_MMAP, NULL);
}

static uint64_t find_in_section(Elf *elf, Elf_Scn *section, size_t names, const char *name) {
    Elf_Data *symbols = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        const char *found = elf_strptr(elf, names, symbol.st_name);
        if (symbol.st_shndx != SHN_UNDEF && found && strcmp(found, name) == 0)
            return symbol.st_value;
    }
    return 0;
}

uint64_t programs_find_export(int fd, const char *name) {
    Elf *elf = begin_elf(fd);
    uint64_t address = 0;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_DYNSYM)
            address = find_in_section(elf, section, header.sh_link, name);
    }
    elf_end(elf);
    return address;
}

/* The loader ignores LD_PRELOAD in a program that gains privileges. */
static const char *find_privilege(const char *path, const struct stat *file) {
    struct statvfs mount;
    if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ||
        (statvfs(path, &mount) == 0 && mount.f_flag & ST_NOSUID))
        return NULL;
    if (file->st_mode & S_ISUID && file->st_uid != getuid())
        return "is setuid";
    if (file->st_mode & S_ISGID && file->st_mode & S_IXGRP && file->st_gid != getgid())
        return "is setgid";
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "has file capabilities";
    return NULL;
}

static const char *find_linking_obstacle(Elf *elf, int fd) {
    if (gelf_getclass(elf) != (sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32))
        return "is built for another word size";
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        char loader[SCRIPT_LINE_BYTES] = "";
        if (segment.p_type != PT_INTERP)
            continue;
        file_read_at(fd, loader, MIN(segment.p_filesz, sizeof loader - 1), segment.p_offset);
        return strstr(loader, "ld-musl") ? "is linked with musl rather than glibc" : NULL;
    }
    /* The loader has no loader of its own, and can be run as a program. */
    return programs_find_export(fd, "_rtld_global") ? NULL : "is statically linked";
}

static const char *find_elf_obstacle(int fd) {
    Elf *elf = begin_elf(fd);
    const char *obstacle = elf_kind(elf) == ELF_K_ELF ? find_linking_obstacle(elf, fd) : NULL;
    elf_end(elf);
    return obstacle;
}

const char *programs_find_obstacle(const char *path) {
    char line[SCRIPT_LINE_BYTES];
    for (int depth = 0; depth < MOST_INTERPRETERS; depth++) {
        struct stat file;
        if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
            return NULL;
        const char *obstacle = find_privilege(path, &file);
        int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (fd < 0)
            return obstacle;
        ssize_t size = file_read_at(fd, line, sizeof line - 1, 0);
        bool is_script = size > 2 && memcmp(line, "#!", 2) == 0;
        if (!is_script && !obstacle)
            obstacle = find_elf_obstacle(fd);
        close(fd);
        if (!is_script)
            return obstacle && depth ? "has an interpreter that cannot be preloaded" : obstacle;
        line[size] = '\0';
        char *interpreter = line + 2 + strspn(line + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        path = interpreter;
    }
    return NULL;
}
