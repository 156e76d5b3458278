// Makes every call of the SDK, the last from another goroutine.
package main

import "rewind"

func main() {
	rewind.TestBegin("tour")
	rewind.Always(true, "holds")
	rewind.Sometimes(true, "seen")
	rewind.Sometimes(false, "unseen")
	rewind.Point("middle")
	rewind.Always(false, "bröken")
	rewind.TestEnd("tour", false)
	done := make(chan bool)
	go func() {
		rewind.Unreachable("elsewhere")
		done <- true
	}()
	<-done
}
