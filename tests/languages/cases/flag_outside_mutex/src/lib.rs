//! A flag is set and a condition variable notified without the mutex, just before the wait.
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Condvar, Mutex};

fn fixed() -> bool {
    std::env::var("FIXED").as_deref() == Ok("1")
}

#[derive(Default)]
pub struct Janitor {
    litter: Mutex<Vec<String>>,
    changed: Condvar,
    stopping: AtomicBool,
}

impl Janitor {
    pub fn run(&self) -> usize {
        let mut swept = 0;
        let mut litter = self.litter.lock().unwrap();
        loop {
            let stopping = self.stopping.load(SeqCst); // window
            swept += litter.drain(..).count(); // window
            if stopping {
                return swept;
            }
            litter = self.changed.wait(litter).unwrap(); // window
        }
    }

    pub fn discard(&self, name: &str) {
        self.litter.lock().unwrap().push(name.to_owned());
        self.changed.notify_one();
    }

    pub fn stop(&self) {
        let _guard = fixed().then(|| self.litter.lock().unwrap());
        self.stopping.store(true, SeqCst); // window (other side)
        self.changed.notify_one(); // window (other side)
    }
}

#[test]
fn the_janitor_sweeps_and_stops() {
    let janitor = Janitor::default();
    std::thread::scope(|scope| {
        let sweeping = scope.spawn(|| janitor.run());
        janitor.discard("old.log");
        std::thread::sleep(std::time::Duration::from_millis(2)); // the rest of the request
        janitor.stop();
        assert_eq!(sweeping.join().unwrap(), 1);
    });
}
