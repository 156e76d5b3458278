// The name of each test says whether Rewind may take it to be serial.
package serial

import (
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"
)

var requests, answers = make(chan bool), make(chan bool)

func join() {
	done := make(chan bool)
	go func() { done <- true }()
	<-done
	runtime.Gosched()
}

// Newer runtimes start with goroutines of their own that have yet to run.
func TestSettlingIsNot(t *testing.T) { time.Sleep(time.Millisecond) }

func TestPlainIsSerial(t *testing.T) {}

func TestTableIsSerial(t *testing.T) {
	for _, name := range []string{"a", "b", "c"} {
		t.Run(name, func(t *testing.T) {})
	}
}

func TestJoinIsNot(t *testing.T) { join() }

// The subtest takes over the record of the goroutine that has ended.
func TestJoinThenSubtestIsNot(t *testing.T) {
	join()
	t.Run("after", func(t *testing.T) {})
}

func TestStartingWorkerIsNot(t *testing.T) {
	go func() {
		for request := range requests {
			answers <- request
		}
	}()
	time.Sleep(time.Millisecond)
}

func TestBesideIdleWorkerIsSerial(t *testing.T) {}

func TestUsingWorkerIsNot(t *testing.T) {
	for i := 0; i < 256; i++ {
		requests <- true
		<-answers
	}
}

func TestSleepIsNot(t *testing.T) { time.Sleep(2 * time.Millisecond) }

func TestProcessIsNot(t *testing.T) {
	command := exec.Command("true")
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	if err := command.Run(); err != nil {
		t.Fatal(err)
	}
}

func TestParallelIsSerial(t *testing.T) { t.Parallel() }

func TestParallelSubtestsIsNot(t *testing.T) {
	for _, name := range []string{"a", "b"} {
		t.Run(name, func(t *testing.T) { t.Parallel() })
	}
}
