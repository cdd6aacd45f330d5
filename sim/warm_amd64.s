#include "go_asm.h"
#include "textflag.h"

// func prefetchHandlers(items []item, chunks []*chunk)
TEXT ·prefetchHandlers(SB), NOSPLIT, $0-48
	MOVQ items_base+0(FP), SI
	MOVQ items_len+8(FP), CX
	MOVQ chunks_base+24(FP), DI
	JMP  test

next:
	MOVL       item_number(SI), AX
	MOVL       AX, BX
	SHRL       $const_chunkBits, AX
	ANDL       $(const_chunkEvents-1), BX
	IMULL      $event__size, BX
	MOVQ       (DI)(AX*8), AX
	MOVQ       (chunk_events+event_handler+8)(AX)(BX*1), AX // an interface's data word
	PREFETCHT0 (AX)
	PREFETCHT0 64(AX)
	ADDQ       $item__size, SI

test:
	DECQ CX
	JGE  next
	RET

// func prefetch(p unsafe.Pointer, size uintptr)
TEXT ·prefetch(SB), NOSPLIT, $0-16
	MOVQ p+0(FP), AX
	MOVQ size+8(FP), CX
	ADDQ AX, CX
	ANDQ $-64, AX

next:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, CX
	JCS        next
	RET

// func prefetchVia(p unsafe.Pointer, size uintptr)
TEXT ·prefetchVia(SB), NOSPLIT, $0-16
	MOVQ p+0(FP), AX
	MOVQ (AX), AX
	MOVQ AX, p+0(FP)
	JMP  ·prefetch(SB)
