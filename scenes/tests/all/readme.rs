//! The README's program is the example that is built with the tests.

#[test]
fn shows_the_headless_example() {
    let read = |path| std::fs::read_to_string(format!("{}/../{path}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let example = read("backend_vulkano/examples/headless.rs");
    assert!(example.lines().count() < 60);
    assert!(read("README.md").contains(&format!("```rust\n{example}```")));
}
