fn main() {
    println!("own harness, with {} arguments", std::env::args().count() - 1);
}
