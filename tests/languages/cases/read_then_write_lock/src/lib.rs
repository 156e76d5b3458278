//! A number is read under a read lock and raised under a write lock, so two callers share it.
use std::sync::RwLock;

fn fixed() -> bool {
    std::env::var("FIXED").as_deref() == Ok("1")
}

#[derive(Default)]
pub struct Tickets {
    last: RwLock<u32>,
}

impl Tickets {
    pub fn issue(&self, queue: &str) -> String {
        if fixed() {
            let mut last = self.last.write().unwrap();
            *last += 1;
            return format!("{queue}-{last}");
        }
        let number = *self.last.read().unwrap() + 1; // window
        *self.last.write().unwrap() = number; // window
        format!("{queue}-{number}")
    }
}

#[test]
fn tickets_are_unique() {
    let tickets = Tickets::default();
    let mut issued = std::thread::scope(|scope| {
        let desks = [(); 3].map(|_| scope.spawn(|| tickets.issue("help")));
        desks.map(|desk| desk.join().unwrap())
    });
    issued.sort();
    assert_eq!(issued, ["help-1", "help-2", "help-3"]);
}
