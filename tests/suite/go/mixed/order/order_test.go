package order

import "testing"

var limit = 10

func TestDefaultLimit(t *testing.T) {
	t.Run("positive", func(t *testing.T) { t.Log("all is well") })
	t.Run("ten", func(t *testing.T) {
		if limit != 10 {
			t.Fatalf("the limit is %d", limit)
		}
	})
}

func TestUnrelated(t *testing.T) {}

func TestRaisesLimit(t *testing.T) { limit = 20 }
