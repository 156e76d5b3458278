// A reader takes its read lock twice, and a writer that comes in between blocks both for ever.
package routes

import (
	"os"
	"sync"
	"testing"
)

var fixed = os.Getenv("FIXED") == "1"

type Router struct {
	mu       sync.RWMutex
	routes   map[string]string
	fallback string
}

func (r *Router) Fallback() string {
	r.mu.RLock() // window
	defer r.mu.RUnlock()
	return r.fallback
}

func (r *Router) Lookup(path string) string {
	r.mu.RLock()         // window
	defer r.mu.RUnlock() // window

	if backend, ok := r.routes[path]; ok { // window
		return backend
	}
	if fixed {
		return r.fallback
	}
	return r.Fallback() // window
}

func (r *Router) Add(path, backend string) {
	r.mu.Lock() // window (other side)
	defer r.mu.Unlock()
	r.routes[path] = backend
}

func TestLookupDuringReload(t *testing.T) {
	r := &Router{routes: map[string]string{"/": "home"}, fallback: "static"}
	reloaded := make(chan struct{})
	go func() {
		r.Add("/cart", "shop")
		close(reloaded)
	}()
	if backend := r.Lookup("/logo.png"); backend != "static" {
		t.Errorf("the logo comes from %s", backend)
	}
	<-reloaded
	if backend := r.Lookup("/cart"); backend != "shop" {
		t.Errorf("the cart comes from %s", backend)
	}
}
