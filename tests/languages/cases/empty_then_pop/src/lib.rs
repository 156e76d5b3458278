//! Workers see that a queue is not empty, and lock it again to take what may have gone.
use std::collections::VecDeque;
use std::sync::Mutex;

fn fixed() -> bool {
    std::env::var("FIXED").as_deref() == Ok("1")
}

pub struct Backlog(Mutex<VecDeque<u32>>);

impl Backlog {
    pub fn next(&self) -> Option<u32> {
        if fixed() {
            return self.0.lock().unwrap().pop_front();
        }
        let is_empty = self.0.lock().unwrap().is_empty(); // window
        if is_empty {
            return None;
        }
        let job = self.0.lock().unwrap().pop_front(); // window
        Some(job.expect("the backlog was not empty"))
    }
}

#[test]
fn every_job_is_done_once() {
    let backlog = Backlog(Mutex::new((1..=4).collect()));
    let work = || std::iter::from_fn(|| backlog.next()).sum::<u32>();
    let total = std::thread::scope(|scope| {
        let workers = [scope.spawn(work), scope.spawn(work)];
        workers.map(|worker| worker.join().unwrap())
    });
    assert_eq!(total[0] + total[1], 10);
}
