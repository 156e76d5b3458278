pub struct Shelf {
    item: *const i64,
    uses: i64,
}

static VALUE: i64 = 42;
static mut SHELF: Shelf = Shelf { item: &VALUE, uses: 0 };

#[inline(never)]
unsafe fn take(shelf: *mut Shelf, extra: i64) -> i64 {
    (*shelf).uses += 1; // counts
    std::arch::asm!(""); // keeps the lines in order
    *(*shelf).item + extra // crashes
}

#[inline(never)]
fn clear() {
    unsafe { SHELF.item = 0 as *const i64 }; // clears
}

fn main() {
    let extra = std::env::args().count() as i64;
    println!("took {}", unsafe { take(std::ptr::addr_of_mut!(SHELF), extra) }); // first call
    std::thread::spawn(clear).join().unwrap();
    println!("took {}", unsafe { take(std::ptr::addr_of_mut!(SHELF), extra) }); // second call
    std::process::exit(unsafe { SHELF.uses } as i32);
}
