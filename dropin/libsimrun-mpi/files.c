// MPI-IO's non-blocking calls go by POSIX AIO, which ends in real time. A rank that waited for
// that would seem stalled, so within an MPI call it ends at once.
#include <aio.h>
#include <errno.h>

#include "next.h"
#include "rank.h"

#define AT_ONCE(name, type, error, suspend) \
	int name(struct type *request) { \
		int result = NEXT(name)(request); \
		while (result == 0 && joined && depth > 0 && error(request) == EINPROGRESS) \
			suspend((const struct type *[]){request}, 1, NULL); \
		return result; \
	}

AT_ONCE(aio_read, aiocb, aio_error, aio_suspend)
AT_ONCE(aio_write, aiocb, aio_error, aio_suspend)
AT_ONCE(aio_read64, aiocb64, aio_error64, aio_suspend64)
AT_ONCE(aio_write64, aiocb64, aio_error64, aio_suspend64)
