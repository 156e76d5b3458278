package once

import "testing"

func TestConnectsOnce(t *testing.T) {
	var client Client
	done := make(chan bool)
	for i := 0; i < 2; i++ {
		go func() {
			client.Connect()
			done <- true
		}()
	}
	<-done
	<-done
	if dials := client.dials.Load(); dials != 1 {
		t.Fatalf("dialled %d times", dials)
	}
}
