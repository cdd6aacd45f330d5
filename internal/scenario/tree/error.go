package tree

import (
	"fmt"
	"strconv"
)

// Error is a mistake in what a user wrote.
type Error struct {
	// File is the file's name, or the flag that gave the value.
	File string
	// Line counts from 1, and is 0 if there is none.
	Line int
	// Path is the key, as in "workload.0.radix". It may be empty.
	Path string
	// Message gives the cause and the remedy.
	Message string
}

// Errorf returns an error about the key path, written at p.
func (p Pos) Errorf(path, format string, args ...any) *Error {
	return &Error{File: p.File, Line: p.Line, Path: path, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string {
	text := e.Message
	if e.Path != "" {
		text = e.Path + ": " + text
	}
	switch {
	case e.Line > 0:
		return e.File + ":" + strconv.Itoa(e.Line) + ": " + text
	case e.File != "":
		return e.File + ": " + text
	}
	return text
}
