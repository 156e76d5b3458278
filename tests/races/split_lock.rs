// Safe Rust: the balance is checked under the lock and debited under it, but not under the same taking
// of it. With the argument "fixed" one guard covers both.
use std::sync::Mutex;
use std::{env, thread};

fn withdraw(balance: &Mutex<i64>, amount: i64, fixed: bool) {
    if fixed {
        let mut guard = balance.lock().unwrap();
        if *guard >= amount {
            *guard -= amount;
        }
    } else if *balance.lock().unwrap() >= amount {
        *balance.lock().unwrap() -= amount; // window
    }
}

fn main() {
    let fixed = env::args().any(|word| word == "fixed");
    let balance = Mutex::new(100);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..5).for_each(|_| withdraw(&balance, 30, fixed)));
        }
    });
    assert_eq!(*balance.lock().unwrap(), 10);
}
