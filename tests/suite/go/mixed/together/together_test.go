package together

import (
	"sync/atomic"
	"testing"
)

var setting atomic.Int32

func use(t *testing.T, value int32) {
	t.Parallel()
	setting.Store(value)
	if got := setting.Load(); got != value {
		t.Fatalf("the setting is %d", got)
	}
}

func TestOne(t *testing.T) { use(t, 1) }

func TestTwo(t *testing.T) { use(t, 2) }

func TestSubtests(t *testing.T) {
	t.Run("three", func(t *testing.T) { use(t, 3) })
	t.Run("four", func(t *testing.T) { use(t, 4) })
}
