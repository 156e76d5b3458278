// Goroutines append their results to one slice without a lock. With the argument "fixed" they take one.
package main

import (
	"fmt"
	"os"
	"sync"
)

func main() {
	const jobs = 8
	fixed := len(os.Args) > 1
	var results []int
	var lock sync.Mutex
	var group sync.WaitGroup
	for job := 0; job < jobs; job++ {
		group.Add(1)
		go func(job int) {
			defer group.Done()
			if fixed {
				lock.Lock()
				defer lock.Unlock()
			}
			results = append(results, job*job) // window
		}(job)
	}
	group.Wait()
	if len(results) != jobs {
		fmt.Fprintln(os.Stderr, "results:", results)
		os.Exit(1)
	}
}
