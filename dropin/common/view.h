// What a rank sees of its node: its name, and its devices' files, which simrun keeps in the folder SIMRUN_VIEW.
#pragma once

#include <limits.h>

#include "next.h"

// in_view returns the path by which the view's file of that name is reached, or any other path as it is.
const char *in_view(const char *path, char room[PATH_MAX]);
// VIEWED is in_view with room that lasts to the end of the block.
#define VIEWED(path) in_view(path, (char[PATH_MAX]){0})

// draw_view brings the files up to date. A library whose view never changes has none.
__attribute__((weak, visibility("hidden"))) void draw_view(void);
