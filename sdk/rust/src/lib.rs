// SPDX-License-Identifier: MIT
//! Assertions for programs that run under Rewind. Anywhere else they do nothing.
//!
//! ```
//! # let total = 100;
//! rewind::always(total == 100, "the books balance");
//! ```

use std::fs::OpenOptions;
use std::io::{Cursor, ErrorKind, Write};
use std::panic::Location;
use std::sync::atomic::{AtomicBool, Ordering};

const MARK_SIZE: usize = 2048;

static ABSENT: AtomicBool = AtomicBool::new(!cfg!(target_os = "linux"));

/// A run in which the condition is ever false has failed. The program goes on.
#[track_caller]
pub fn always(condition: bool, name: &str) {
    if !condition {
        send("always", false, name);
    }
}

/// `rewind check` says so if the condition was true in none of its runs.
#[track_caller]
pub fn sometimes(condition: bool, name: &str) {
    send("sometimes", condition, name);
}

/// A run that gets here has failed. The program goes on.
#[track_caller]
pub fn unreachable(name: &str) {
    send("unreachable", false, name);
}

/// Starts a test case, to which assertions then belong.
#[track_caller]
pub fn test_begin(name: &str) {
    send("begin", true, name);
}

/// Ends the test case that has this name.
#[track_caller]
pub fn test_end(name: &str, passed: bool) {
    send("end", passed, name);
}

/// A step with a name, at which the search can hold this thread.
#[track_caller]
pub fn point(name: &str) {
    send("point", true, name);
}

// The device is opened each time, because a program may close descriptors that it does not know.
#[track_caller]
fn send(kind: &str, ok: bool, name: &str) {
    if ABSENT.load(Ordering::Relaxed) {
        return;
    }
    let caller = Location::caller();
    let (file, line, ok) = (caller.file(), caller.line(), u8::from(ok));
    match OpenOptions::new().write(true).open("/dev/rewind") {
        Ok(mut device) => {
            // A name that does not fit is cut.
            let mut mark = Cursor::new([0; MARK_SIZE]);
            let _ = write!(mark, "rewind/1\t{kind}\t{ok}\t{file}:{line}\t{name}");
            let _ = device.write_all(&mark.get_ref()[..mark.position() as usize]);
        }
        Err(error) if error.kind() == ErrorKind::NotFound => ABSENT.store(true, Ordering::Relaxed),
        Err(_) => {}
    }
}
