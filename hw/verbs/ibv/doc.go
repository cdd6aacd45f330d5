// Package ibv is the verbs interfaces on the real libibverbs, which it loads at run
// time. It needs cgo, the library's headers and the build tag "verbs"; without them
// [Load] says so.
//
// The library is libibverbs.so.1 wherever the dynamic loader finds it, so
// LD_LIBRARY_PATH selects another. A batch of requests or completions is one call into C.
package ibv
