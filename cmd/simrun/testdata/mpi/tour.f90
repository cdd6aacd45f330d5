! Messages, a test loop, collectives and a window from Fortran, with every result checked.
program tour
  implicit none
  include 'mpif.h'
  integer :: rank, ranks, error, request, got, total, win, status(MPI_STATUS_SIZE)
  integer, volatile :: exposed
  logical :: done
  double precision :: start

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  start = MPI_Wtime()
  call MPI_Irecv(got, 1, MPI_INTEGER, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, request, error)
  call MPI_Send(rank, 1, MPI_INTEGER, mod(rank + 1, ranks), 1, MPI_COMM_WORLD, error)
  done = .false.
  do while (.not. done)
    call MPI_Test(request, done, status, error)
  end do
  call MPI_Allreduce(got, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  call MPI_Win_create(exposed, 4_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, error)
  call MPI_Win_fence(0, win, error)
  call MPI_Put(rank, 1, MPI_INTEGER, mod(rank + 1, ranks), 0_MPI_ADDRESS_KIND, 1, MPI_INTEGER, win, error)
  call MPI_Win_fence(0, win, error)
  call MPI_Win_free(win, error)
  call sleep(100)
  if (got /= mod(rank + ranks - 1, ranks) .or. exposed /= got) error stop
  if (total /= ranks * (ranks - 1) / 2) error stop
  print '(a, i0, a, f0.2)', 'rank ', rank, ' passed after ', MPI_Wtime() - start
  call MPI_Finalize(error)
end program
