/* Linker names as their language spells them. Any thread may call. */
#pragma once

/* C++ with its parameters; Rust, legacy and v0, without hashes. A suffix such as "@plt" is kept.
 * The "__dl_" of Android's dynamic linker becomes "[linker]", as in simpleperf.
 * Returns NULL for a name that is not mangled, or that would grow past 64 KiB. The caller frees
 * the result. */
char *demangle(const char *name);
