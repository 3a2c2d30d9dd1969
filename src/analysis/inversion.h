/* What a bottom-up tree keeps in order to expand its nodes later. */
#pragma once

struct inversion;

void inversion_free(struct inversion *inversion);
