package once

import "sync/atomic"

// Client connects when it is first used.
type Client struct {
	connected atomic.Bool
	dials     atomic.Int32
}

// Connect does nothing if there is a connection already.
func (c *Client) Connect() {
	if !c.connected.Load() {
		c.dials.Add(1)
		c.connected.Store(true)
	}
}
