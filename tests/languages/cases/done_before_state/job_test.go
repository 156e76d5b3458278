// A job announces that it is done, and only then stores its final state.
package job

import (
	"os"
	"sync"
	"testing"
	"time"
)

var fixed = os.Getenv("FIXED") == "1"

type Job struct {
	mu    sync.Mutex
	state string
	done  chan struct{}
}

func (j *Job) setState(state string) {
	j.mu.Lock() // window
	defer j.mu.Unlock()
	j.state = state
}

func (j *Job) State() string {
	j.mu.Lock()         // window (other side)
	defer j.mu.Unlock() // window (other side)
	return j.state      // window (other side)
}

func (j *Job) Done() bool {
	select {
	case <-j.done: // window (other side)
		return true
	default:
		return false
	}
}

func (j *Job) run(work func()) {
	work()
	if fixed {
		j.setState("finished")
		close(j.done)
		return
	}
	close(j.done)          // window
	j.setState("finished") // window
}

func TestAJobThatIsDoneHasFinished(t *testing.T) {
	j := &Job{state: "running", done: make(chan struct{})}
	ran := false
	go j.run(func() { ran = true })
	for !j.Done() {
		time.Sleep(time.Millisecond)
	}
	if state := j.State(); !ran || state != "finished" {
		t.Fatalf("ran: %v, state: %s", ran, state)
	}
}
