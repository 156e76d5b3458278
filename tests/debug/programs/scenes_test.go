// Each test is a scene for the debugger, or for the detection of deadlocks.
package scenes

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"
)

func receive(from chan int) int {
	return <-from // receives
}

func say(text string) {
	os.Stdout.WriteString(text) // says
}

func TestPause(t *testing.T) {
	numbers := make(chan int)
	go func() {
		numbers <- receive(numbers) // calls receive
	}()
	time.Sleep(time.Millisecond)
	say("pause\n") // calls say
}

func TestFatal(t *testing.T) {
	t.Run("inner", func(t *testing.T) {
		t.Fatal("wrong") // Fatal
	})
}

func TestError(t *testing.T) {
	t.Errorf("wrong") // Error
	fmt.Println("goes on")
}

func TestPanic(t *testing.T) {
	func() {
		defer func() { _ = recover() }()
		panic("recovered")
	}()
	panic("wrong") // Panic
}

var nowhere *int

func TestFault(t *testing.T) {
	*nowhere = 1 // Fault
}

func TestUnlock(t *testing.T) {
	var lock sync.Mutex
	lock.Unlock() // Unlock
}

var first, second sync.Mutex

func cross(a, b *sync.Mutex, done *sync.WaitGroup) {
	a.Lock() // takes one
	time.Sleep(time.Millisecond)
	b.Lock() // wants the other
	done.Done()
}

func TestStuckOnLocks(t *testing.T) {
	var done sync.WaitGroup
	done.Add(2)
	go cross(&first, &second, &done)
	go cross(&second, &first, &done)
	done.Wait() // waits for both
}

// Neither a ticker that nobody reads nor a stopped timer can wake anything.
func TestStuckOnChannels(t *testing.T) {
	defer time.NewTicker(time.Second).Stop()
	time.AfterFunc(time.Minute, func() {}).Stop()
	requests, answers := make(chan int), make(chan int)
	go func() {
		answers <- 1 // answers first
		<-requests
	}()
	requests <- 1 // asks first
	<-answers
}

func TestStuckOnSocket(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	client, _ := net.Dial("tcp", listener.Addr().String())
	server, _ := listener.Accept()
	defer server.Close()
	client.Read(make([]byte, 1)) // reads in vain
}

func TestWaitForSleep(t *testing.T) { time.Sleep(time.Minute) }
func TestWaitForTimer(t *testing.T) { <-time.After(time.Minute) }

func TestWaitForFunction(t *testing.T) {
	done := make(chan int)
	time.AfterFunc(time.Minute, func() { close(done) })
	<-done
}

func TestWaitForSystemCall(t *testing.T) {
	for left := (syscall.Timespec{Sec: 60}); syscall.Nanosleep(&left, &left) != nil; {
	}
}

func TestWaitForChild(t *testing.T) {
	if _, err := exec.Command("sleep", "60").Output(); err != nil {
		t.Fatal(err)
	}
}

func TestWaitForSignal(t *testing.T) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGALRM)
	syscall.Syscall(syscall.SYS_ALARM, 60, 0, 0)
	<-signals
}

func TestWaitForSocket(t *testing.T) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	listener.SetDeadline(time.Now().Add(time.Minute))
	listener.Accept()
}

// The listener's queue fills, and the kernel gives up on the next connection after two minutes.
func TestWaitForConnection(t *testing.T) {
	listener, _ := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	syscall.Bind(listener, &syscall.SockaddrInet4{Port: 4000, Addr: [4]byte{127, 0, 0, 1}})
	syscall.Listen(listener, 0)
	for {
		client, err := net.Dial("tcp", "127.0.0.1:4000")
		if err != nil {
			return
		}
		defer client.Close()
	}
}

func TestWaitForTicks(t *testing.T) {
	ticker := time.NewTicker(5 * time.Second)
	defer ticker.Stop()
	for i := 0; i < 3; i++ {
		select {
		case <-ticker.C:
		case <-make(chan int):
		}
	}
}

func TestReadInput(t *testing.T) { io.ReadAll(os.Stdin) }

// Only the collection that the runtime makes every two minutes ends this wait.
func TestWaitForFinalizer(t *testing.T) {
	done := make(chan int)
	runtime.GC()
	runtime.SetFinalizer(new([64]byte), func(*[64]byte) { close(done) })
	<-done
}

// A system call keeps the only processor, and no thread polls. So only sysmon can see that a pipe is
// ready, and after a busy spell it sleeps for 10 ms at a time. That is at about Rewind's first look.
func TestLatePoll(t *testing.T) {
	start := time.Now()
	runtime.GOMAXPROCS(1)
	questions, asker, _ := os.Pipe()
	var answers [2]int
	syscall.Pipe(answers[:])
	time.Sleep(1950 * time.Millisecond)
	for time.Since(start) < 1985*time.Millisecond {
	}
	go func() {
		questions.Read(make([]byte, 1))
		syscall.Write(answers[1], []byte{0})
	}()
	runtime.Gosched()
	asker.Write([]byte{0})
	syscall.Read(answers[0], make([]byte, 1))
}
