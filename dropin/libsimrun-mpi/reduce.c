// The work that the library does on the payloads of a collective, which the model charges by
// the byte: its reductions and its copies. An operator of the program's is its own computation.
#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include "rank.h"

typedef void operator(void *in, void *inout, int *count, word *type);

// C has no closures, so each operator that we stand before has a slot, with a function of its own.
#define SLOTS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
enum { SLOT_COUNT = 16 };

// builtin is the library's own operator: Open MPI's handle, or MPICH's function.
static struct {
	word builtin, watched;
	operator *own;
} slots[SLOT_COUNT];

static void reduce(int slot, void *in, void *inout, int *count, word *type) {
	int size = 0;
	MPI(Type_size, handle_in(type), (word)&size);
	simrun_reset_idle();
	charge(REDUCING, (int64_t)*count * size);
	if (library.open_mpi)
		MPI(Reduce_local, (word)in, (word)inout, *count, *type, slots[slot].builtin);
	else
		((operator *)slots[slot].builtin)(in, inout, count, type);
}

static void compute(int slot, void *in, void *inout, int *count, word *type) {
	resume_computing();
	slots[slot].own(in, inout, count, type);
	stop_computing();
}

#define DEFINE(n) \
	static void reduce_##n(void *in, void *inout, int *count, word *type) { reduce(n, in, inout, count, type); } \
	static void compute_##n(void *in, void *inout, int *count, word *type) { compute(n, in, inout, count, type); }
SLOTS(DEFINE)

#define REDUCER(n) reduce_##n,
#define COMPUTER(n) compute_##n,
static operator *const reducers[] = {SLOTS(REDUCER)}, *const computers[] = {SLOTS(COMPUTER)};

// hidden_symbol finds a variable that the library does not export, unless it is stripped.
static void *hidden_symbol(const char *name, size_t *size) {
	Dl_info loaded;
	int fd = dladdr(real("PMPI_Init"), &loaded) ? open(loaded.dli_fname, O_RDONLY | O_CLOEXEC) : -1;
	if (fd < 0)
		return NULL;
	size_t length = (size_t)lseek(fd, 0, SEEK_END);
	char *file = mmap(NULL, length, PROT_READ, MAP_PRIVATE, fd, 0), *found = NULL;
	close(fd);
	if (file == MAP_FAILED)
		return NULL;
	const ElfW(Ehdr) *header = (void *)file;
	const ElfW(Shdr) *sections = (void *)(file + header->e_shoff);
	for (const ElfW(Shdr) *table = sections; table < sections + header->e_shnum; table++) {
		const ElfW(Sym) *symbols = (void *)(file + table->sh_offset);
		for (size_t i = 0; table->sh_type == SHT_SYMTAB && i < table->sh_size / sizeof *symbols; i++) {
			if (!strcmp(file + sections[table->sh_link].sh_offset + symbols[i].st_name, name)) {
				found = (char *)loaded.dli_fbase + symbols[i].st_value;
				*size = symbols[i].st_size;
			}
		}
	}
	munmap(file, length);
	return found;
}

// MPICH picks other algorithms for an operator that is not built in, so we stand in its own table.
static void watch_mpich(void) {
	size_t size;
	word *table = hidden_symbol("MPIR_Op_table", &size);
	if (!table && setup.rank == 0)
		warn("MPICH's reductions take no time, as its library has been stripped of its symbols");
	for (size_t i = 0; table && i < SLOT_COUNT && i < size / sizeof *table; i++)
		if ((slots[i].builtin = table[i]))
			table[i] = (word)reducers[i];
}

// Open MPI asks only whether an operator commutes, so it gets ours in place of its own.
static void watch_open_mpi(void) {
	static const char *const names[] = {
		"ompi_mpi_op_max", "ompi_mpi_op_min", "ompi_mpi_op_sum", "ompi_mpi_op_prod", "ompi_mpi_op_land", "ompi_mpi_op_band",
		"ompi_mpi_op_lor", "ompi_mpi_op_bor", "ompi_mpi_op_lxor", "ompi_mpi_op_bxor", "ompi_mpi_op_maxloc", "ompi_mpi_op_minloc",
	};
	for (size_t i = 0; i < COUNT(names); i++) {
		slots[i].builtin = (word)symbol(names[i]);
		MPI(Op_create, (word)reducers[i], true, (word)&slots[i].watched);
	}
}

void watch_reductions(void) { library.open_mpi ? watch_open_mpi() : watch_mpich(); }

word watched_op(word op) {
	for (size_t i = 0; i < SLOT_COUNT && slots[i].watched; i++)
		if (slots[i].builtin == op)
			return slots[i].watched;
	return op;
}

int create_op(void *real_create, word *arguments) {
	size_t slot = 0;
	while (slot < SLOT_COUNT && slots[slot].own && (word)slots[slot].own != arguments[0])
		slot++;
	if (joined && slot == SLOT_COUNT) {
		warn("the program has more than %d functions as operators, and the later ones take no time", SLOT_COUNT);
	} else if (joined && arguments[0]) {
		slots[slot].own = (operator *)arguments[0];
		arguments[0] = (word)computers[slot];
	}
	return invoke(real_create, arguments);
}

// The library packs, and moves blocks within a rank, by memcpy. Smaller copies are its own bookkeeping.
void *memcpy(void *restrict to, const void *restrict from, size_t size) {
	enum { SMALLEST_PAYLOAD = 512 };
	if (size >= SMALLEST_PAYLOAD && depth > 0 && joined && current) {
		simrun_reset_idle(); // a library may copy a piece at each poll, with no traffic
		if (current->kind != LOCAL && current->kind != WINDOW)
			charge(COPYING, (int64_t)size);
	}
	static void *(*volatile move)(void *, const void *, size_t) = memmove; // or the compiler would make it memcpy again
	return move(to, from, size);
}
