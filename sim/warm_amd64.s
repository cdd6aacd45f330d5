#include "go_asm.h"
#include "textflag.h"

// func prefetchHandlers(events []*event)
TEXT ·prefetchHandlers(SB), NOSPLIT, $0-24
	MOVQ events_base+0(FP), SI
	MOVQ events_len+8(FP), CX
	JMP  test

next:
	MOVQ       (SI), AX
	MOVQ       (event_handler+8)(AX), AX // an interface's data word
	PREFETCHT0 (AX)
	PREFETCHT0 64(AX)
	PREFETCHT0 127(AX)
	ADDQ       $8, SI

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
