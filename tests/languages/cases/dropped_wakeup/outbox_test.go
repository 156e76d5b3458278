// A wake-up is sent without blocking on an unbuffered channel, just before the worker listens.
package outbox

import (
	"os"
	"sync"
	"testing"
	"time"
)

var fixed = os.Getenv("FIXED") == "1"

type Outbox struct {
	mu      sync.Mutex
	letters []string
	wake    chan struct{}
}

func NewOutbox() *Outbox {
	if fixed {
		return &Outbox{wake: make(chan struct{}, 1)}
	}
	return &Outbox{wake: make(chan struct{})}
}

func (o *Outbox) Post(letter string) {
	o.mu.Lock()                           // window (other side)
	o.letters = append(o.letters, letter) // window (other side)
	o.mu.Unlock()                         // window (other side)

	select { // window (other side)
	case o.wake <- struct{}{}: // window (other side)
	default:
	}
}

func (o *Outbox) Deliver(to chan<- string) {
	for {
		o.mu.Lock()
		batch := o.letters
		o.letters = nil
		o.mu.Unlock() // window

		for _, letter := range batch { // window
			to <- letter // window
		}
		<-o.wake // window
	}
}

func TestEveryLetterIsDelivered(t *testing.T) {
	o := NewOutbox()
	letters := []string{"welcome", "receipt", "reminder"}
	inbox := make(chan string, len(letters))
	go o.Deliver(inbox)
	for _, letter := range letters {
		time.Sleep(2 * time.Millisecond) // writing it
		o.Post(letter)
	}
	for _, want := range letters {
		if got := <-inbox; got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}
