// Recognising the program's MPI library, and leading it to simrun's endpoint.
#include <stdio.h>

#include "rank.h"

struct library library;

// handle finds a library that was loaded by dlopen, out of the global scope.
static void *handle(void) {
	static const char *const names[] = {"libmpi.so.40", "libmpi.so.12", "libmpich.so.12", "libmpi.so"};
	static void *found;
	for (size_t i = 0; !found && i < COUNT(names); i++)
		found = dlopen(names[i], RTLD_LAZY | RTLD_NOLOAD);
	return found;
}

void *symbol(const char *name) {
	void *found = dlsym(RTLD_DEFAULT, name);
	return found || !handle() ? found : dlsym(handle(), name);
}

void *real(const char *name) {
	void *found = dlsym(RTLD_NEXT, name);
	if (!found && !(handle() && (found = dlsym(handle(), name))))
		end_job(-1, "%s is called, and no MPI library that simrun knows has it", name);
	return found;
}

void recognise_library(void) {
	static char version[8192]; // MPICH's longest
	int length;
	MPI(Get_library_version, (word)version, (word)&length);
	if (sscanf(version, "Open MPI v%d", &library.major) == 1) {
		library.open_mpi = true;
		library.world = (word)symbol("ompi_mpi_comm_world");
		library.byte = (word)symbol("ompi_mpi_byte");
		return;
	}
	// These hold for all that keep MPICH's binary interface.
	library = (struct library){.world = 0x44000000, .byte = 0x4c00010d};
	if (!emulated)
		return;
	if (sscanf(version, "MPICH Version: %d", &library.major) != 1)
		end_job(-1, "simrun runs Open MPI and MPICH, and this library is %.*s", (int)strcspn(version, "\n"), version);
	const char *device = strstr(version, "Device:");
	int end = device ? (int)strcspn(device, "\n") : 0;
	if (!device || !memmem(device, end, "ofi", 3))
		end_job(-1, "this MPICH has no way to libfabric (%.*s); use one that is built with the device ch4:ofi", end, device);
}

// require sets what would otherwise let traffic pass simrun by.
static void require(const char *name, const char *value) {
	const char *theirs = getenv(name);
	if (theirs && strcmp(theirs, value))
		warn("%s=%s is replaced by %s, so that all traffic crosses the model", name, theirs, value);
	setenv(name, value, true);
}

static void prefer(const char *name, const char *value) { setenv(name, value, false); }

static void need(const char *why_not) {
	if (getenv(why_not))
		end_job(-1, "%s", getenv(why_not));
}

static void use_libfabric(void) {
	need("SIMRUN_NO_LIBFABRIC");
	require("FI_PROVIDER", "simrun");
	// A site's modules often set these to its own provider.
	static const char *const filters[] = {
		"OMPI_MCA_mtl_ofi_provider_include", "OMPI_MCA_btl_ofi_provider_include", "OMPI_MCA_opal_common_ofi_provider_include",
	};
	for (size_t i = 0; library.open_mpi && i < COUNT(filters); i++) {
		if (getenv(filters[i]))
			require(filters[i], "simrun");
	}
}

static bool is_set(const char *name, const char *value) { return getenv(name) && !strcmp(getenv(name), value); }

static void configure_open_mpi(void) {
	if (library.major < 4)
		end_job(-1, "simrun runs Open MPI from version 4 on, and this is %d", library.major);
	if (getenv("OMPI_MCA_coll_ucc_enable") && !is_set("OMPI_MCA_coll_ucc_enable", "0"))
		end_job(-1, "UCC has transports of its own, whose traffic would take no time; unset OMPI_MCA_coll_ucc_enable");
	require("OMPI_MCA_pml", "cm");
	require("OMPI_MCA_coll_sm_priority", "0");
	require("OMPI_MCA_coll_xhc_priority", "-1");
	require("OMPI_MCA_coll_hcoll_enable", "0");
	setenv("OMPI_MCA_coll_ucc_enable", "0", true);
	prefer("OMPI_MCA_mpi_yield_when_idle", "0");
	prefer("OMPI_MCA_mpi_event_tick_rate", "0"); // it has no socket to look at
	prefer("OMPI_MCA_sharedfp", "^sm"); // its file in /tmp would outlive a failure
	if (library.major >= 5) {
		use_libfabric();
		require("OMPI_MCA_mtl", "ofi");
		require("OMPI_MCA_btl", "self,ofi");
		require("OMPI_MCA_osc", "^sm,ucx");
		return;
	}
	require("OMPI_MCA_btl", "self");
	require("OMPI_MCA_osc", "^sm,rdma,ucx");
	// Otherwise each rank runs as a job of its own.
	setenv("OMPI_MCA_schizo", "^orte,slurm,flux,alps,jsm,singularity", true);
	setenv("OMPI_MCA_ess", "pmi", true);
	setenv("OMPI_MCA_pmix", "^s1,s2,cray,flux,isolated", true);
	prefer("OMPI_MCA_orte_precondition_transports", "0000000000000001-0000000000000001");
	if (is_set("OMPI_MCA_mtl", "ofi") || (getenv("SIMRUN_NO_PSM2") && !getenv("SIMRUN_NO_LIBFABRIC"))) {
		use_libfabric();
		require("OMPI_MCA_mtl", "ofi");
		return;
	}
	need("SIMRUN_NO_PSM2");
	if (!is_set("OMPI_MCA_mtl", "psm2"))
		require("OMPI_MCA_mtl", "^ofi,psm,portals4"); // which are slow to load
}

static void configure_mpich(void) {
	use_libfabric();
	require("MPIR_CVAR_CH4_NETMOD", "ofi");
	require("MPIR_CVAR_NOLOCAL", "1");
	require("MPIR_CVAR_ASYNC_PROGRESS", "0");
	require("MPIR_CVAR_PMI_VERSION", "1");
	if (setup.rank > 0)
		return;
	for (int rank = 1; rank < setup.size; rank++) {
		if (nodes()[rank] != rank) {
			warn("MPICH takes each rank for a node, so it leaves out its collectives in two levels; its messages within a node are charged as such");
			return;
		}
	}
}

void configure_library(void) { library.open_mpi ? configure_open_mpi() : configure_mpich(); }

void poll_library(void) {
	enum { MPICH_STREAM_NULL = 0x3c000000 }; // Open MPI's function takes no argument
	static void *progress;
	if (progress || (progress = symbol(library.open_mpi ? "opal_progress" : "PMPIX_Stream_progress")))
		invoke(progress, (word[MOST_ARGUMENTS]){MPICH_STREAM_NULL});
}

// Open MPI 5 would serve the ranks of a node through shared memory, in a window of any kind.
// It finds them by this function, and is told that there are none.
int ompi_comm_split_type(word comm, int type, int key, word info, word *part) {
	if (!joined || !current || current->kind != WINDOW)
		return ((__typeof__(ompi_comm_split_type) *)real("ompi_comm_split_type"))(comm, type, key, info, part);
	return MPI(Comm_split, comm, setup.rank, key, (word)part);
}
