//! Runs the `framewright` binary, as a user or a script would.

use serde_json::Value;
use std::path::PathBuf;
use std::process::Command;

pub fn framewright(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_framewright"));
    command.args(args).current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}

/// What a command that succeeds prints.
#[track_caller]
pub fn output(args: &[&str]) -> String {
    let output = framewright(args).output().unwrap();
    assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
pub fn json(args: &[&str]) -> Value {
    serde_json::from_str(&output(args)).unwrap()
}

/// The message of a command that exits with this status, and prints nothing else.
#[track_caller]
pub fn failure(status: i32, args: &[&str]) -> String {
    let output = framewright(args).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), &*output.stdout), (Some(status), &b""[..]), "{args:?}: {message}");
    message
}

/// A file in the build folder with these contents.
pub fn scratch_file(name: &str, contents: impl AsRef<[u8]>) -> String {
    let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::write(&path, contents).unwrap();
    path.to_str().unwrap().into()
}

#[track_caller]
pub fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "expected {phrase:?} in:\n{text}");
    }
}
