// Two writers each copy a list and store their copy. The race detector has nothing to say.
package peers

import (
	"os"
	"sync"
	"sync/atomic"
	"testing"
)

var fixed = os.Getenv("FIXED") == "1"

type Peers struct {
	writer sync.Mutex
	list   atomic.Value
}

func (p *Peers) Join(name string) {
	if fixed {
		p.writer.Lock()
		defer p.writer.Unlock()
	}
	old := p.list.Load().([]string)              // window
	next := make([]string, len(old), len(old)+1) // window
	copy(next, old)                              // window
	p.list.Store(append(next, name))             // window
}

func TestEveryPeerJoins(t *testing.T) {
	var p Peers
	p.list.Store([]string{"seed"})
	var joined sync.WaitGroup
	for _, name := range []string{"east", "west"} {
		joined.Add(1)
		go func(name string) {
			defer joined.Done()
			p.Join(name)
		}(name)
	}
	joined.Wait()
	if list := p.list.Load().([]string); len(list) != 3 {
		t.Fatalf("the peers are %v", list)
	}
}
