//! Makes every call of the SDK, the last from another thread.

fn main() {
    rewind::test_begin("tour");
    rewind::always(true, "holds");
    rewind::sometimes(true, "seen");
    rewind::sometimes(false, "unseen");
    rewind::point("middle");
    rewind::always(false, "bröken");
    rewind::test_end("tour", false);
    let thread = std::thread::spawn(|| rewind::unreachable("elsewhere"));
    thread.join().unwrap();
}
