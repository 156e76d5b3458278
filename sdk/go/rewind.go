// SPDX-License-Identifier: MIT

// Package rewind has assertions for programs that run under Rewind. Anywhere else they do nothing.
//
//	rewind.Always(total == 100, "the books balance")
package rewind

import (
	"fmt"
	"os"
	"runtime"
)

const (
	device   = "/dev/rewind"
	markSize = 2048
)

var present = func() bool {
	info, err := os.Stat(device)
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}()

// Always fails the run if the condition is false. The program goes on.
func Always(condition bool, name string) {
	if !condition {
		send("always", false, name)
	}
}

// Sometimes has `rewind check` say so if the condition was true in none of its runs.
func Sometimes(condition bool, name string) { send("sometimes", condition, name) }

// Unreachable fails the run. The program goes on.
func Unreachable(name string) { send("unreachable", false, name) }

// TestBegin starts a test case, to which assertions then belong.
func TestBegin(name string) { send("begin", true, name) }

// TestEnd ends the test case that has this name.
func TestEnd(name string, passed bool) { send("end", passed, name) }

// Point makes a step with a name, at which the search can hold this thread.
func Point(name string) { send("point", true, name) }

// The device is opened each time, because a program may close descriptors that it does not know.
func send(kind string, ok bool, name string) {
	if !present {
		return
	}
	value := 0
	if ok {
		value = 1
	}
	_, file, line, _ := runtime.Caller(2)
	mark := fmt.Sprintf("rewind/1\t%s\t%d\t%s:%d\t%s", kind, value, file, line, name)
	if len(mark) > markSize {
		mark = mark[:markSize]
	}
	if out, err := os.OpenFile(device, os.O_WRONLY, 0); err == nil {
		_, _ = out.WriteString(mark)
		_ = out.Close()
	}
}
