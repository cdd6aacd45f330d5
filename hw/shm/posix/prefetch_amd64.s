#include "textflag.h"

// func prefetchToWrite(line unsafe.Pointer)
TEXT ·prefetchToWrite(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ line+0(FP), AX
	// PREFETCHW (AX), which the assembler does not know. Processors without it take it for a no-op.
	BYTE $0x0f; BYTE $0x0d; BYTE $0x08
	RET
