#pragma once

// unsupported has the emulator warn of a call or feature, and returns EOPNOTSUPP, also in errno.
int unsupported(const char *what);
