//! Each test is a scene for the debugger.
use std::sync::{mpsc, Barrier, Condvar, Mutex, RwLock};
use std::thread;

#[test]
fn asserts() {
    assert_eq!(1 + 1, 3); // asserts
}

#[test]
fn unwraps() {
    "x".parse::<u32>().unwrap(); // unwraps
}

#[test]
fn joins() {
    let worker = thread::spawn(|| panic!("first")); // joins
    worker.join().unwrap();
}

fn cross(first: &Mutex<()>, second: &Mutex<()>, both: &Barrier) {
    let _first = first.lock().unwrap(); // takes one
    both.wait();
    let _second = second.lock().unwrap(); // wants the other
}

#[test]
fn stuck() {
    let (a, b, both) = (Mutex::new(()), Mutex::new(()), Barrier::new(2));
    let (table, idle, changed) = (RwLock::new(0), Mutex::new(()), Condvar::new());
    let (_sender, receiver) = mpsc::channel::<u32>();
    let _reading = table.read().unwrap(); // reads
    thread::scope(|scope| {
        scope.spawn(|| cross(&a, &b, &both));
        scope.spawn(|| cross(&b, &a, &both));
        scope.spawn(|| *table.write().unwrap() = 1); // writes
        scope.spawn(|| drop(changed.wait(idle.lock().unwrap()))); // waits
        let last = scope.spawn(move || receiver.recv().is_ok()); // receives
        last.join().unwrap(); // waits for the last
    });
}
