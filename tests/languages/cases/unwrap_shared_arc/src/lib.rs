//! Workers say that they have finished while they still own a clone of the Arc.
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

fn fixed() -> bool {
    std::env::var("FIXED").as_deref() == Ok("1")
}

#[derive(Debug, Default)]
pub struct Tally {
    words: Mutex<usize>,
    finished: AtomicUsize,
}

fn count(tally: Arc<Tally>, page: &str) {
    *tally.words.lock().unwrap() += page.split_whitespace().count();
    tally.finished.fetch_add(1, SeqCst); // window
} // window

pub fn count_words(pages: &[&'static str]) -> usize {
    let tally = Arc::new(Tally::default());
    let mut workers = Vec::new();
    for &page in pages {
        let tally = Arc::clone(&tally);
        workers.push(thread::spawn(move || count(tally, page)));
    }
    let is_busy = || tally.finished.load(SeqCst) < pages.len(); // window (other side)
    while is_busy() {
        thread::sleep(Duration::from_millis(1));
    }
    if fixed() {
        workers.into_iter().for_each(|worker| worker.join().unwrap());
    }
    let tally = Arc::try_unwrap(tally).expect("a worker is left"); // window (other side)
    tally.words.into_inner().unwrap()
}

#[test]
fn every_page_is_counted() {
    assert_eq!(count_words(&["one two three", "four five"]), 5);
}
