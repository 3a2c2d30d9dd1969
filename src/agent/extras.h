/* The ways into an allocator that bypass malloc and free: C++'s operators where the allocator has
 * its own, as jemalloc and tcmalloc do, and jemalloc's extended functions.
 *
 * They are redirected, not exported. The usual operators end in malloc and need no help, and
 * exporting new ones would displace those that a program's libraries bring for themselves. */
#pragma once

void extras_redirect(void);
