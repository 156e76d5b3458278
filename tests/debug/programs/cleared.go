package main

import (
	"fmt"
	"os"
)

type box struct {
	item *int64
	uses int64
}

var value int64 = 42
var shelf = box{item: &value}

//go:noinline
func take(b *box, extra int64) int64 {
	b.uses++               // counts
	return *b.item + extra // crashes
}

func main() {
	fmt.Println("took", take(&shelf, int64(len(os.Args)))) // first call
	done := make(chan bool)
	go func() {
		shelf.item = nil // clears
		done <- true
	}()
	<-done
	fmt.Println("took", take(&shelf, int64(len(os.Args)))) // second call
}
