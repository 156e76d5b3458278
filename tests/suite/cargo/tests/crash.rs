#[test]
fn a_aborts() {
    std::process::abort();
}

#[test]
fn b_fails() {
    println!("ok");
    assert_eq!(1 + 1, 3, "bad \"sum\"");
}

#[test]
fn c_panics_elsewhere() {
    std::thread::spawn(|| panic!("in another thread")).join().unwrap();
}

#[test]
#[ignore]
fn d_is_ignored() {}

#[test]
#[should_panic]
fn e_should_panic() {
    panic!("as it should");
}

#[test]
fn f_sees_the_usual_environment() {
    assert!(std::env::var("RUSTC_BOOTSTRAP").is_err());
    assert!(std::env::var("CARGO_PKG_NAME").is_ok());
}
